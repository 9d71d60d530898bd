# @package _global_
# Glycerin purification: see docs/glycerin.md. X1 to X10, Y1 and Y2 are the names in Processes 12 (2024) 661.
defaults:
  - override /simulator: glycerin

process:
  name: glycerin
  kind: dynamic
  time: time_h
  time_unit: h
  step_s: 600
  memory_rows: 24
  start_rows: 0
  note: >-
    The built-in log is synthetic: it comes from a virtual plant, because the data of
    Processes 12 (2024) 661 is private. Equipment sizes and most ranges are assumptions.
  variables:
    feed_glycerol: {role: disturbance, unit: "%", limits: [74, 89], physical: [0, 100]} # X1, by mass
    feed_water: {role: disturbance, unit: "%", limits: [10, 19], physical: [0, 100]} # X2, by mass
    feed_flow: {role: manipulated, unit: kg/h, limits: [3700, 4500], physical: [0, null]} # X3
    feed_temperature: {role: disturbance, unit: °C, limits: [30, 70], physical: [-50, 300]} # X4, preheater inlet
    column_feed: {role: reading, unit: kg/h, physical: [0, null]} # X5
    bottom_temperature: {role: reading, unit: °C, physical: [-50, 300]} # X6
    top_pressure: {role: manipulated, unit: mbar, limits: [3, 10], physical: [0, 1100]} # X7, absolute
    top_temperature: {role: manipulated, unit: °C, limits: [120, 125], physical: [-50, 300]} # X8
    bottom_pressure: {role: reading, unit: mbar, physical: [0, 1100]} # X9, absolute
    side_temperature: {role: manipulated, unit: °C, limits: [70, 110], physical: [-50, 300]} # X10, pump-around
    # The paper's ten inputs do not fix the plant's state. These two do.
    boilup: {role: manipulated, unit: mol/mol, limits: [15, 35], physical: [0, null]} # reboiler vapour / residue
    evaporator_heating: {role: manipulated, unit: °C, limits: [145, 160], physical: [-50, 300]} # its steam
    production: {role: output, unit: kg/h, physical: [0, null]} # Y1
    product_water: {role: output, unit: "%", physical: [0, 100]} # Y2, by mass

candidates: # the paper's network contends here, with both of its studies
  fsl_lstm: {auto: true}

query:
  builtin:
    _target_: simshot.simulators.glycerin.plant.operate
    seed: 0
    train_hours: 200
    test_hours: 200

advice: # the paper's two problems: see docs/advice.md
  problems:
    least_water:
      objective: product_water
      direction: minimise
      constraints: {production: {at_least: now}}
    most_production:
      objective: production
      direction: maximise
      constraints: {product_water: {at_most: now}}
