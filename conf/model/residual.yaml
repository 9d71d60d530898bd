contenders: [residual]
baselines: [ridge, simulator]
average: false
