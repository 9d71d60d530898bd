contenders: [few_inputs]
baselines: [ridge, simulator]
average: false
