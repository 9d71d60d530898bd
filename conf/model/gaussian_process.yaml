contenders: [gaussian_process]
baselines: [ridge, simulator]
average: false
