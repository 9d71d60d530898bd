contenders: [calibrated]
baselines: [ridge, simulator]
average: false
