"""The glycerin physics against general-purpose solvers, in CPU time on one core, best of five.

The 40 reference flashes are solved by thermo one by one and by simshot in batches of 2,000, in the same run
and with the same constants; the two must agree. The 13 reference columns are solved in a batch of 5,200 and
compared with the time that BioSTEAM 2.52 recorded for them, as it does not import on Python 3.11.
"""

import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simshot.simulators.glycerin import Glycerin, streams
from simshot.simulators.glycerin.column import Column, distil
from simshot.simulators.glycerin.flash import Drum, flash
from simshot.simulators.glycerin.mixture import PROPERTIES, ZERO_CELSIUS, Mixture
from simshot.simulators.glycerin.plant import operate

REFERENCE = Path(__file__).resolve().parents[1] / "tests" / "reference"
NAMES = ("methanol", "water", "glycerol", "mong")
FLASH_COPIES, COLUMN_COPIES = 100, 400
ROWS_PER_YEAR = 52_560


def measure() -> list[dict]:
    return [_flash(), _column(), _year()]


def _seconds(work: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))


def _speed_up(what: str, ours: float, peer: str, theirs: float, target: int) -> dict:
    return {
        "what": f"{what}, in a batch ({1e6 * ours:.2f} µs each)",
        "measured": theirs / ours,
        "unit": "times as fast",
        "target": f"at least {target:,}",
        "met": bool(theirs / ours >= target),
        "peer": f"{peer}: {1e3 * theirs:.2f} ms",
    }


def _flash() -> dict:
    table = pd.read_csv(REFERENCE / "flash_thermo.csv")
    seconds = sum(_time_flashes(str(nrtl), cases) for nrtl, cases in table.groupby("nrtl_set"))
    ours, theirs = np.divide(seconds, len(table)).tolist()
    return _speed_up("Glycerin flash", ours, "thermo", theirs, 200)


def _time_flashes(nrtl: str, cases: pd.DataFrame) -> np.ndarray:
    """Seconds for all the cases: simshot's, then thermo's."""
    mixture = Mixture(nrtl, NAMES)
    moles = cases[[f"w_{name}" for name in NAMES]].to_numpy() / mixture.molar_mass
    z = moles / moles.sum(axis=1, keepdims=True)
    kelvin, pascal = cases.T_C.to_numpy() + ZERO_CELSIUS, 1000 * cases.P_kPa.to_numpy()
    drum = Drum(np.tile(z.T, FLASH_COPIES), np.tile(kelvin, FLASH_COPIES), np.tile(pascal, FLASH_COPIES))
    flasher = _thermo_flasher(nrtl)
    specified = list(zip(kelvin.tolist(), pascal.tolist(), z.tolist(), strict=True))

    def with_thermo() -> list[float]:
        return [flasher.flash(T=t, P=p, zs=zs).VF for t, p, zs in specified]

    np.testing.assert_allclose(flash(mixture, drum).vapour.sum(axis=0)[: len(z)], with_thermo(), atol=1e-5)
    return np.array([_seconds(lambda: flash(mixture, drum)) / FLASH_COPIES, _seconds(with_thermo)])


def _thermo_flasher(nrtl: str) -> Any:
    import thermo

    constants, correlations = thermo.ChemicalConstantsPackage.from_IDs(
        [PROPERTIES["components"][name]["CAS"] for name in NAMES]
    )
    pressures = []
    for name in NAMES:
        component = PROPERTIES["components"][name]
        if component["psat_form"] == "wagner":
            model, given = "Wagner", dict(zip(("Tc", "Pc", *"abcd"), component["psat"], strict=True))
        else:
            model, given = "Antoine", dict(zip("ABC", component["psat"], strict=True), base=np.e)
        pressures.append(thermo.VaporPressure())
        pressures[-1].add_correlation(name, model, Tmin=250, Tmax=given.get("Tc", 800), **given)

    a, b, alpha = np.zeros((3, len(NAMES), len(NAMES)))
    for pair, values in PROPERTIES["nrtl"][nrtl].items():
        i, j = map(NAMES.index, pair.split("-"))
        a[i, j], a[j, i], b[i, j], b[j, i], alpha[i, j] = values
    state = {"T": 400.0, "P": 1e4, "zs": [0.25] * 4, "HeatCapacityGases": correlations.HeatCapacityGases}
    excess = thermo.NRTL(
        T=400.0, xs=[0.25] * 4, tau_as=a.tolist(), tau_bs=b.tolist(), alpha_cs=(alpha + alpha.T).tolist()
    )
    liquid = thermo.GibbsExcessLiquid(
        VaporPressures=pressures, VolumeLiquids=correlations.VolumeLiquids, GibbsExcessModel=excess, **state
    )
    return thermo.FlashVL(constants, correlations, liquid=liquid, gas=thermo.IdealGas(**state))


def _column() -> dict:
    table = pd.read_csv(REFERENCE / "column_biosteam.csv")
    case = {name: np.tile(values.to_numpy(), COLUMN_COPIES) for name, values in table.items()}
    shares = np.array([case["w_water"], 1 - case["w_water"] - case["w_mong"], case["w_mong"]])
    feed = streams.liquid(shares * case["feed_kg_h"] / streams.MOLAR_MASS[:, None], case["T_feed_K"])
    specified = ("T_top_target_K", "P_top_Pa", "P_bot_Pa", "boilup_V_B", "side_split")
    ones, mixture = np.ones(feed.shape[1]), Mixture()
    column = Column._make([feed, *(case[name] for name in specified), ones, ones, 0 * ones])
    np.testing.assert_allclose(
        streams.mass(distil(mixture, column).side_draw), case["product_kg_h"], rtol=1e-4
    )
    ours = _seconds(lambda: distil(mixture, column)) / len(ones)
    return _speed_up("Glycerin column", ours, "BioSTEAM, recorded", float(table.seconds.median()), 2000)


def _year() -> dict:
    log, simulator = operate(test_hours=0).train, Glycerin()
    inputs = {name: np.resize(log[name].to_numpy(), ROWS_PER_YEAR) for name in simulator.inputs}
    seconds = _seconds(lambda: simulator.run(inputs, 600.0 * np.arange(ROWS_PER_YEAR)))
    return {
        "what": "Glycerin flowsheet over a year's log (52,560 rows)",
        "measured": seconds,
        "unit": "s",
        "target": "at most 7.5, so that four runs fit in 30",
        "met": seconds <= 7.5,
    }
