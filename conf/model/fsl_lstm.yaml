# The glycerin paper's method.
contenders: [fsl_lstm]
baselines: [lstm, ridge, simulator]
average: false
