defaults: [default]

trials: 12
random_trials: 6
