"""Writes the tutorial's two files. The dryer and its data are made up."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
times = pd.date_range("2025-03-10", periods=1440, freq="10min")
ranges = {"TIC101.SP": (110, 150), "FIC102.SP": (8, 12), "MI103.PV": (18, 26)}
log = pd.DataFrame({tag: rng.uniform(*ends, 80).repeat(18) for tag, ends in ranges.items()}, times)
air, feed, wetness = log.to_numpy().T
moisture = pd.Series(wetness * np.exp(-0.2 * (air - 60) / feed), times).ewm(span=6).mean()

export = (log + rng.normal(0, 0.02, log.shape)).map(lambda value: f"{value:.2f}".replace(".", ","))
export.iloc[200:203, 2] = "Bad"
export.iloc[700:730, 1] = "I/O Timeout"
export.iloc[900, 0] = "-32767"
heading = "Dryer 1, interpolated values\n\nTime;TIC101.SP;FIC102.SP;MI103.PV\n;°C;t/h;%\n"
rows = export.to_csv(sep=";", header=False, date_format="%d.%m.%Y %H:%M")
Path("historian.csv").write_text(heading + rows, encoding="cp1252")

samples = (moisture + rng.normal(0, 0.05, len(times)))[15::12].round(2)
lab = pd.DataFrame(
    {"Logged": samples.index + pd.Timedelta("30min"), "Moisture (%)": samples.to_numpy(object)}
)
lab.loc[7, "Moisture (%)"] = "sample lost"
lab.to_csv("lab.csv", index=False)
