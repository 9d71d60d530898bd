# @package _global_
defaults:
  - override /simulator: reactor

process:
  name: reactor
  kind: steady
  variables:
    temperature: {role: manipulated, unit: °C, limits: [55, 100]}
    feed: {role: disturbance, unit: t/h, limits: [1, 7]}
    conversion: {role: output, unit: "%", physical: [0, 100]}
