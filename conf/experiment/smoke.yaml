# @package _global_
# The quickest whole run. It shows that everything works; its model is not meant for use.
search: {trials: 2}
support: {rows: 2000}
query: {folds: 3}
pretrain: {iterations: 20, final_iterations: 60}
finetune: {iterations: 20}
scratch: {iterations: 20}
calibration: {starts: 1}
