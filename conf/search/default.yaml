trials: 50
random_trials: 10 # before the Gaussian process takes over
in_flight: 4 # trials that may run at once; raise it for more workers
prune: true
