contenders: [fnn]
baselines: [ridge, simulator]
average: false
