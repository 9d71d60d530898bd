"""One small matplotlib figure for each chart, so that the page can reflow them to any width."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, Literal

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from simshot.data.rows import Array

INK, GREY, BLUE, ORANGE, RED = "#1c2430", "#7a8494", "#0b62a4", "#d9730d", "#b3261e"
# After Okabe and Ito's palette for colour blindness. The dashes tell the lines apart in black and white.
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#8a6d00", GREY)
DASHES = ("-", "--", "-.", ":")

Size = Literal["small", "medium", "wide"]
INCHES = {"small": (3.0, 2.1), "medium": (4.4, 3.2), "wide": (9.0, 3.2)}
LEFT, RIGHT, BOTTOM, LINE = 0.72, 0.15, 0.48, 0.2  # margins in inches: automatic layout triples the time
LETTERS_PER_INCH = 13

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a user's $ is a dollar
    "svg.fonttype": "none",  # the browser draws the letters, in any script
    "svg.hashsalt": "simshot",  # the same bytes every time
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 6),
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.handlelength": 1.6,
}


@contextmanager
def styled() -> Iterator[None]:
    """Charts are made and saved inside this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Chart:
    """Draw on `axes`, and name what was drawn with `key`."""

    def __init__(self, size: Size, title: str, x_label: str, y_label: str, synthetic: bool) -> None:
        self.size, self.synthetic = size, synthetic
        self.title, self.description = title, "; ".join(filter(None, (title, y_label, x_label)))
        self.width, self.height = INCHES[size]
        self.figure = Figure(INCHES[size])
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_xlabel(fitted(x_label, self.width - LEFT))
        self.axes.set_ylabel(fitted(y_label, self.height - BOTTOM))
        self.axes.xaxis.set_major_locator(_few_ticks({"small": 4, "medium": 6, "wide": 10}[size]))
        self.axes.yaxis.set_major_locator(_few_ticks(4 if size == "small" else 6))
        self._keys: list[tuple[Any, str]] = []

    def key(self, artist: Any, label: str) -> None:
        # The space keeps matplotlib from hiding a label that starts with an underscore.
        self._keys.append((artist, " " + fitted(label, 2.5)))

    def plot(self, x: Array, y: Array, label: str, **style: Any) -> None:
        self.key(self.axes.plot(x, y, **style)[0], label)

    def dots(self, x: Array, y: Array, label: str, **style: Any) -> None:
        self.plot(x, y, label, **{"linestyle": "none", "marker": "o", "color": INK} | style)

    def name_rows(self, names: list[str]) -> None:
        """Label the heights 0, 1, ... from the top down, as for horizontal bars."""
        self.axes.set_yticks(range(len(names)), [fitted(name, 1.6) for name in names])
        room = 0.6 + max(4 - len(names), 0) / 2  # so that a lone bar does not fill the chart
        self.axes.set_ylim(len(names) - 1 + room, -room)

    def whole_x(self) -> None:
        self.axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))

    def log_y(self) -> None:
        """Call after drawing. A narrow range stays linear, where it gets readable ticks."""
        low, high = self.axes.dataLim.intervaly
        if low > 0 and high > 10 * low:
            self.axes.set_yscale("log")
            self.axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 300 * low else (1,)))
            self.axes.yaxis.set_major_formatter("{x:g}")
            self.axes.yaxis.set_minor_locator(NullLocator())

    def image(self, kind: Literal["svg", "png"]) -> bytes:
        """Finish the chart and give its file. Call this once."""
        self._lay_out()
        file = BytesIO()
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type") if kind == "svg" else ("Software",))
        self.figure.savefig(file, format=kind, dpi=150, metadata=metadata)
        return file.getvalue()

    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.image("svg")).decode()

    def _lay_out(self) -> None:
        """From the top: the title and the mark of synthetic data, the key, the axes."""
        top = self.height - 0.04
        if self.title:
            title = fitted(self.title, 0.9 * self.width - 1.1 * self.synthetic)
            self.figure.text(0.01, top / self.height, title, va="top", weight="bold")
        if self.synthetic:
            self.figure.text(0.99, top / self.height, "Synthetic data", va="top", ha="right", c=RED, size=8)
        top -= LINE * bool(self.title or self.synthetic)
        if self._keys:
            artists, labels = zip(*self._keys, strict=True)
            widest = 0.45 + max(map(len, labels)) / (LETTERS_PER_INCH + 3)
            columns = max(int((self.width - 0.2) / widest), 1)
            self.figure.legend(
                artists, labels, ncols=columns, loc="upper right", bbox_to_anchor=(0.99, top / self.height)
            )
            top -= 0.17 * -(-len(labels) // columns)
        y_axis = self.axes.yaxis
        ticks = y_axis.get_major_formatter().format_ticks(list(y_axis.get_majorticklocs()))
        left = max(LEFT, 0.32 + max(map(len, ticks), default=0) / (LETTERS_PER_INCH + 1))
        width, height = self.width - left - RIGHT, max(top - 0.12 - BOTTOM, 0.5)
        self.axes.set_position(
            (left / self.width, BOTTOM / self.height, width / self.width, height / self.height)
        )
        self.axes.xaxis.set_label_coords(0.5, -0.27 / height)
        y_axis.set_label_coords((0.18 - left) / width, 0.5)


def line_style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def fitted(text: str, inches: float) -> str:
    """Text that fits, shortened in the middle so that a unit survives. SVG allows no control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    room = int(inches * LETTERS_PER_INCH)
    return text if len(text) <= room else f"{text[: room // 2]}…{text[1 - room // 2 :]}"


def _few_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10])
