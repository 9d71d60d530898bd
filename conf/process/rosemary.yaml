# @package _global_
# Rosemary oil, from tabulated coefficients. See docs/extraction.md.
defaults:
  - override /simulator: rosemary

process:
  name: rosemary
  kind: curve
  run: run
  time: time_min
  time_unit: min
  note: >-
    Table 2 of Fonseca, Stuart, Oliveira and Lima, Using hybrid neural models to describe supercritical fluid
    extraction processes (1999). Its curves and its bed were not published, so the models are scored on the
    tabulated values alone. Every curve shown rests on an assumed bed, loading and duration, and has not been
    checked against a measurement.
  variables:
    T_K: {role: manipulated, unit: K, limits: [310.15, 320.15]}
    P_bar: {role: manipulated, unit: bar, limits: [100, 160]}
    u_m_s: {role: manipulated, unit: m/s, limits: [2.0e-5, 4.1e-5]} # superficial velocity
    yield: {role: output, unit: kg/kg, physical: [0, null]} # extract per solute-free solid
    Km_m_s: {role: output, unit: m/s, physical: [0, null]} # mass-transfer coefficient
    yr: {role: output, unit: kg/kg, physical: [0, null]} # solubility
    k: {role: output, physical: [0, null]} # slowing of the hard-to-reach solute
    # As outputs, the table's densities correct CoolProp's, and a prediction does not need them.
    rho: {role: output, unit: kg/m³, physical: [0, null]}

query:
  builtin:
    _target_: simshot.simulators.extraction.tables.published_runs
    table: rosemary
    end_min: 600 # assumed
  test_runs: [2, 7] # the paper's validation runs

advice:
  largest_move: 1.0 # each batch starts afresh, so it may run anywhere within the limits
  problems:
    most_yield: {objective: yield, direction: maximise, time: 60} # min
