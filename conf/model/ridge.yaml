contenders: [ridge]
baselines: [simulator]
average: false
