"""The built-in candidates in plain words. A user's own candidate goes by its name alone."""

NETWORKS = {
    "fsl_lstm": "an LSTM network, pretrained on the simulator and fine-tuned on the plant",
    "lstm": "an LSTM network trained on the plant's rows alone",
    "rnn": "a plain recurrent network trained on the plant's rows alone",
    "fnn": "a feedforward network trained on the plant's rows alone",
    "narx": "a network that feeds back its own predictions, trained on the plant's rows alone",
    "hybrid": "networks that give the physical model its coefficients",
    "hybrid_mst0": "the hybrid, with its training points extended by MST0",
    "hybrid_mst1": "the hybrid, with its training points extended by MST1",
    "hybrid_tuned": "the hybrid, fine-tuned on the measured curves",
    "hybrid_refined": "the hybrid, on a refined physical model",
}
WITHOUT_NETWORK = {
    "simulator": "the simulator, untouched",
    "calibrated": "the simulator, calibrated to the plant",
    "residual": "the calibrated simulator plus a learned correction",
    "correlations": "the physical model, with fitted correlations for its coefficients",
    "gaussian_process": "a regression on a few inputs, corrected by a Gaussian process",
    "ridge": "ridge regression",
    "few_inputs": "a regression on a few selected inputs",
}
DESCRIPTIONS = NETWORKS | WITHOUT_NETWORK | {"average": "a weighted average of the best few models"}
