# The extraction paper's method, and its fine-tuning on curves where that validates better.
contenders: [hybrid, hybrid_tuned]
baselines: [hybrid_mst0, hybrid_mst1, correlations, simulator]
average: false
