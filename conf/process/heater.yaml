# @package _global_
# Measured data, which you supply: query.train=FILE. docs/benchmarks.md says where it is published.
defaults:
  - override /simulator: heater

process:
  name: heater
  kind: dynamic
  run: run
  time: time_s
  step_s: 1
  memory_rows: 400 # three time constants of the heater
  start_rows: 1
  max_gap_rows: 3600 # the second part of a split run would be taken for a cold start
  note: >-
    The published Temperature Control Lab runs are by Alexander Dowling's group, University of Notre Dame
    (github.com/dowlinglab/pyomo-doe). Every run is assumed to start cold, at the ambient temperature.
  variables:
    Q1_pct: {role: manipulated, unit: "%", limits: [0, 100]}
    T1_C: {role: output, unit: °C}
