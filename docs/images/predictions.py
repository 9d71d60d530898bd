"""Draw the README's figure: `python docs/images/predictions.py OUT OUTPUT`, from a finished run's folder."""

import sys
from pathlib import Path

from simshot.report.chart import styled
from simshot.report.predictions import over_time
from simshot.stages.report import read_results

out, output = Path(sys.argv[1]), sys.argv[2]
results = read_results(out)
with styled():
    Path(__file__).with_suffix(".png").write_bytes(over_time(results, output).image("png"))
