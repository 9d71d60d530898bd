# @package _global_
# Adds error against the number of labelled rows to the report.
learning_curve: {seeds: 3}
