"""Draw the README's figure: `python docs/images/predictions.py OUT OUTPUT`, from a finished run's folder."""

import sys
from pathlib import Path

from simshot.process import Process
from simshot.report.chart import styled
from simshot.report.predictions import over_time
from simshot.runtime.files import read_json
from simshot.stages import layout
from simshot.stages.report import read_results

out, output = Path(sys.argv[1]), sys.argv[2]
results = read_results(out, Process.parse(read_json(out / layout.CONFIG)["process"], "process"))
with styled():
    Path(__file__).with_suffix(".png").write_bytes(over_time(results, output).image("png"))
