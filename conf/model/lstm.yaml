contenders: [lstm]
baselines: [ridge, simulator]
average: false
