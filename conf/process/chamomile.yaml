# @package _global_
# Measured extraction curves, which you supply: query.train=FILE. See docs/extraction.md.
defaults:
  - override /simulator: chamomile

process:
  name: chamomile
  kind: curve
  run: run
  time: time_min
  time_unit: min
  note: >-
    Supercritical CO2 extraction of chamomile. The published curves are by Povh, Marques and Meireles,
    J. Supercrit. Fluids 21 (2001) 245, and Rahimi and others, 56 (2011) 80, tabulated by Oliwer Sliczniuk.
    The solute's molar volume is an assumption.
  variables:
    T_K: {role: manipulated, unit: K, limits: [303, 313]}
    P_bar: {role: manipulated, unit: bar, limits: [100, 200]}
    flow_kg_s: {role: manipulated, unit: kg/s, limits: [1.67e-5, 6.67e-5]}
    extract_g: {role: output, unit: g, physical: [0, null]} # cumulative

advice:
  largest_move: 1.0 # each batch starts afresh, so it may run anywhere within the limits
  problems:
    most_yield: {objective: extract_g, direction: maximise, time: 120} # min
