# The extraction paper's method, or one of our two variants of it where that validates better.
contenders: [hybrid, hybrid_tuned, hybrid_refined]
baselines: [hybrid_mst0, hybrid_mst1, correlations, mean, simulator]
average: false
