contenders: [rnn]
baselines: [ridge, simulator]
average: false
