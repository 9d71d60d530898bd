# @package _global_
# Measured data, which you supply: query.train=FILE. docs/benchmarks.md says where it is published.
defaults:
  - override /simulator: tanks

process:
  name: tanks
  kind: dynamic
  time: time_s
  step_s: 4
  memory_rows: 80 # about two time constants of each tank
  start_rows: 50
  note: The Cascaded Tanks benchmark is by Schoukens, Mattsson, Wigren and Noël, doi:10.4121/12960104.
  variables:
    pump_V: {role: manipulated, unit: V, limits: [0, 10]}
    level_V: {role: output, unit: V, physical: [0, 10]} # the sensor saturates
