# @package _global_
# Black pepper oil, from tabulated coefficients. See docs/extraction.md.
defaults:
  - override /simulator: pepper

process:
  name: pepper
  kind: curve
  run: run
  time: time_min
  time_unit: min
  note: >-
    Table 1 of Fonseca, Stuart, Oliveira and Lima, Using hybrid neural models to describe supercritical fluid
    extraction processes (1999). Its curves and its bed were not published, so the models are scored on the
    tabulated values alone. Every curve shown rests on an assumed bed, loading and duration, and has not been
    checked against a measurement.
  variables:
    T_K: {role: manipulated, unit: K, limits: [303.15, 323.15]}
    P_bar: {role: manipulated, unit: bar, limits: [150, 300]}
    u_m_s: {role: manipulated, unit: m/s, limits: [5.0e-5, 7.2e-4]} # superficial velocity
    yield: {role: output, unit: kg/kg, physical: [0, null]} # extract per solute-free solid
    Km_m_s: {role: output, unit: m/s, physical: [0, null]} # mass-transfer coefficient
    yr: {role: output, unit: kg/kg, physical: [0, null]} # solubility
    k: {role: output, physical: [0, null]} # slowing of the hard-to-reach solute
    # As outputs, the table's densities correct CoolProp's, and a prediction does not need them.
    rho: {role: output, unit: kg/m³, physical: [0, null]}
    rho_m: {role: output, unit: kg/m³, physical: [0, null]} # of CO2 with oil

query:
  builtin:
    _target_: simshot.simulators.extraction.tables.published_runs
    table: pepper
    end_min: 15 # assumed
  test_runs: [2, 6, 8] # the paper's validation runs

advice:
  largest_move: 1.0 # each batch starts afresh, so it may run anywhere within the limits
  problems:
    most_yield: {objective: yield, direction: maximise, time: 1} # min; soon after, a fast flow has exhausted the assumed bed
