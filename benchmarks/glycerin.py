"""The synthetic virtual plant, 100 labelled rows, median of three seeds. The settings are the defaults, with
the scratch LSTM as a further baseline. FSL-LSTM is the member of `auto`, which gets no lesson. The paper's
figures come from its own private plant: they are quoted, not reproduced.
"""

from benchmarks.figures import figure
from benchmarks.runs import interval_figure, over_seeds, score, winners

OUTPUTS = {"production": ("kg/h", 0.97, 0.895), "product_water": ("%", 0.995, 0.995)}


def measure() -> list[dict]:
    runs, figures = over_seeds("process=glycerin", "model.baselines=[lstm,last_result,ridge,simulator]"), []
    for name, (unit, least, published) in OUTPUTS.items():
        noise_free = score(runs, "champion", name, "r2", "test_noise_free")
        tuned, scratch = (score(runs, model, name) for model in ("fsl_lstm", "lstm"))
        true = [score(runs, model, name, part="test_noise_free") for model in ("fsl_lstm", "lstm")]
        noise = runs[0]["noise_ceiling"][name]
        beside = (
            f"noise alone {noise['rmse'] / scratch:.2f}×; against noise-free values {true[0] / true[1]:.2f}×"
        )
        papers = f"noise allows {noise['r2']:.3f}; the paper {published}"
        figures += [
            figure(
                f"`{name}`: R² of `auto` against noise-free values",
                noise_free,
                least=least,
                peer=winners(runs),
            ),
            figure(f"`{name}`: R² of FSL-LSTM", score(runs, "fsl_lstm", name, "r2"), peer=papers),
            figure(
                f"`{name}`: FSL-LSTM's RMSE over the scratch LSTM's",
                tuned / scratch,
                "×",
                most=0.5,
                peer=beside,
            ),
            interval_figure(f"`{name}`", runs, name, unit),
        ]
    return figures
