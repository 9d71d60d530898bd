# The glycerin paper's method.
contenders: [fsl_lstm]
baselines: [lstm, mean, last_result, ridge, simulator]
average: false
