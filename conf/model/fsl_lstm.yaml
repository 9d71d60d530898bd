# @package _global_
# The glycerin paper's method. In `auto` it needs no lesson, since its teacher `residual` is there too.
model:
  contenders: [fsl_lstm]
  baselines: [lstm, mean, last_result, ridge, simulator]
  average: false
finetune: {lesson: 1200}
