"""Files join in time, in whatever order they are named."""

import simshot
from tests.operating.reactor import history


def test_advice_starts_from_the_latest_file_and_sees_its_drift():
    model = simshot.fit(
        history(0, 60), "conversion", settings={"model": "gaussian_process", "query.folds": 2}
    )
    january, february = history(60, 20), history(80, 20)
    february["conversion"] -= 8
    for files in ([january, february], [february, january]):
        advice = model.advise(files)
        assert (
            advice.drifted
            and advice.basis.split(" The file")[0] == model.advise(february).basis.split(" The file")[0]
        )
