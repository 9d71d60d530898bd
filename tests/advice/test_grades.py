"""A text's levels are switched, not nudged."""

import numpy as np
import pytest

from tests.operating.reactor import fit, history


def test_a_grades_sensitivity_is_the_switch_from_the_present_one():
    table = history(0, 60).assign(grade=np.tile(["Tech", "Pharma"], 30))
    table["conversion"] -= 3 * (table["grade"] == "Tech")
    found = [
        each
        for each in fit(table, model="gaussian_process").advise(table).sensitivities
        if "grade" in each.input
    ]
    assert [each.input for each in found] == ["grade_Tech"]
    assert found[0].slope == pytest.approx(-3, abs=0.5) and found[0].high - found[0].low < 4
