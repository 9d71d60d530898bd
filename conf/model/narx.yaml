contenders: [narx]
baselines: [ridge, simulator]
average: false
