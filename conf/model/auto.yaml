# The best on validation rows. A candidate that does not suit the process is left out.
contenders: [residual, calibrated, fsl_lstm, hybrid, hybrid_tuned, hybrid_refined, correlations,
             gaussian_process, few_inputs, ridge, lstm, simulator]
baselines: [] # compared and reported, but never registered
average: true # their weighted average contends too
