"""The drawing surface of every plot: its layout, its lettering, and how it writes numbers.

A figure is filled from the top down, in points, as matplotlib's layout engines cost more than a plot.
"""

import logging
import math
import threading
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from judge_workbench.analysis.plots.plot import NothingToDraw
from judge_workbench.records import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.ft2font import FT2Font


_CJK_FONTS = ("Noto Sans CJK JP", "PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic")
_LOCK = threading.RLock()
_LONGEST = 1000
# Controls and surrogates aren't XML, and format characters can reverse the text around them.
_UNSEEN = ("Cc", "Cf", "Cs", "Cn")
_JOINERS = "\u200c\u200d"
_SIGNS = {"share": "{}%", "dollars": "${}", "seconds": "{} s"}
_IN_HUNDREDTHS = ("share", "share points")
_PLACES = {"share": 1, "share points": 1, "agreement": 2, "points": 0, "tokens": 0}
WIDTH, MARGIN = 660.0, 10.0
SIZE, SMALL = 9.5, 8.5
# Okabe and Ito's palette. Colour only ever repeats what a shape or a word says.
BLUE, GREEN, ORANGE, VERMILION = "#0072b2", "#009e73", "#e69f00", "#d55e00"
INK, GREY, RULE, ZONE = "#1a1a1a", "#595959", "#dcdcdc", "#d5ebe4"


class Canvas:
    """A figure that is being filled. `titled` gives one."""

    def __init__(self) -> None:
        from matplotlib.transforms import Affine2D

        from judge_workbench.analysis.plots.shown import ShownFigure

        self.figure = ShownFigure(dpi=96)
        self.y = MARGIN
        """How far down it is filled."""
        self._to_figure = Affine2D()
        self._points = self._to_figure + self.figure.transFigure
        self._boxes: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def write(
        self, x: float, y: float, text: str, size: float = SIZE, color: str = INK, **style: Any
    ) -> None:
        """One line, centred on `y`. It is never read as mathtext."""
        if shown := visible(text):
            drop = 0 if "rotation" in style else 0.35 * size
            style |= {"size": size, "color": color, "parse_math": False, "rotation_mode": "anchor"}
            self.figure.text(x, y + drop, shown, transform=self._points, **style)

    def paragraph(self, text: str, size: float = SMALL, color: str = GREY, *, bold: bool = False) -> None:
        for line in wrapped(text, size * (1.15 if bold else 1), WIDTH - 2 * MARGIN):
            self.write(MARGIN, self.y + 0.7 * size, line, size, color, weight="bold" if bold else "normal")
            self.y += 1.4 * size

    def rule(self, xs: Sequence[float], ys: Sequence[float], color: str = RULE) -> None:
        from matplotlib.lines import Line2D

        self.figure.add_artist(Line2D(xs, ys, color=color, linewidth=0.6, transform=self._points))

    def axes(self, left: float, width: float, height: float) -> "Axes":
        """Bare axes, from `y` down. Ticks are written as text and rules, which is several times cheaper."""
        axes = self.figure.add_axes((0, 0, 1, 1), autoscale_on=False)
        axes.set_axis_off()
        self._boxes.append((axes, (left, self.y, width, height)))
        return axes

    def x_ticks(
        self, axes: "Axes", ticks: Iterable[tuple[float, str]], spans: Sequence[tuple[float, float]] = ()
    ) -> None:
        """With grid lines over the `spans` of the y axis, by default all of it."""
        left, top, width, height = dict(self._boxes)[axes]
        (low, high), ticks = axes.get_xlim(), list(ticks)
        for value, text in ticks:
            x = left + width * (value - low) / (high - low)
            self.write(x, top + height + 9, text, SMALL, GREY, ha="center")
        grid = [[(value, end) for end in span] for value, _ in ticks for span in spans or [axes.get_ylim()]]
        lines(axes, grid, RULE, 0.6, zorder=1)

    def y_ticks(self, axes: "Axes", ticks: Iterable[tuple[float, str]], title: str) -> None:
        left, top, _, height = dict(self._boxes)[axes]
        ticks = list(ticks)
        for value, text in ticks:
            self.write(left - 6, self.level(axes, value), text, SMALL, GREY, ha="right")
        lines(axes, [[(end, value) for end in axes.get_xlim()] for value, _ in ticks], RULE, 0.6, zorder=1)
        self.write(left - 42, top + height / 2, title, SMALL, GREY, ha="center", rotation=90)

    def level(self, axes: "Axes", value: float) -> float:
        """How far down the canvas a value on the y axis is."""
        (_, top, _, height), (low, high) = dict(self._boxes)[axes], axes.get_ylim()
        return top + height * (high - value) / (high - low)

    def close(self) -> None:
        full = round(self.y + MARGIN)
        self.figure.set_size_inches(WIDTH / 72, full / 72)
        self._to_figure.scale(1 / WIDTH, -1 / full).translate(0, 1)
        for axes, (left, top, width, height) in self._boxes:
            axes.set_position((left / WIDTH, 1 - (top + height) / full, width / WIDTH, height / full))
            for artist in axes.get_children():
                artist.set_clip_on(False)


@contextmanager
def titled(title: str, subtitle: str, notes: Iterable[str] = ()) -> Iterator[Canvas]:
    """The block draws what goes between the subtitle and the notes."""
    with own_settings():
        canvas = Canvas()
        canvas.figure.set_label(visible(f"{title}. {subtitle}"))
        canvas.paragraph(title, 12, INK, bold=True)
        canvas.paragraph(subtitle, SIZE)
        canvas.y += 8
        yield canvas
        canvas.paragraph(" ".join(filter(None, notes)))
        canvas.close()


def lines(
    axes: "Axes", parts: Iterable[Sequence[tuple[float, float]]], color: str, width: float, **style: Any
) -> None:
    """Many lines as one artist, and one path in the SVG."""
    points = [point for part in parts for point in (*part, (float("nan"),) * 2)]
    if points:
        _add(axes, points, color=color, linewidth=width, solid_capstyle="butt", **style)


def dots(axes: "Axes", points: Sequence[tuple[float, float]], color: str, shape: str, **style: Any) -> None:
    style = {"markersize": 6, "markeredgewidth": 1.3, "zorder": 4} | style
    _add(axes, points, color=color, marker=shape, linestyle="none", gid="estimates", **style)


def _add(axes: "Axes", points: Sequence[tuple[float, float]], **style: Any) -> None:
    from matplotlib.lines import Line2D

    axes.add_line(Line2D([x for x, _ in points], [y for _, y in points], **style))


def padded(values: Iterable[float], within: tuple[float, float] | None = None) -> tuple[float, float]:
    """Limits for an axis that shows all the values, and the whole of `within`."""
    every = [*values, *(within or ())]
    low, high = min(every), max(every)
    if (low, high) == within:
        return low, high
    spare = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 0.1
    return low - spare, high + spare


def round_ticks(limits: tuple[float, float], unit: str, *, signed: bool = False) -> list[tuple[float, str]]:
    from matplotlib.ticker import MaxNLocator

    low, high = limits
    slack = 1e-9 * (high - low)
    found = MaxNLocator(5 if unit in ("dollars", "tokens") else 7, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [
        (each, exactly(each, unit, signed=signed)) for each in found if low - slack <= each <= high + slack
    ]


# Numbers as text


def ends_of(estimate: Estimate) -> list[float]:
    """Its value and the ends of its interval, as far as it has them."""
    return [each for each in (estimate.value, estimate.low, estimate.high) if each is not None]


def with_interval(estimate: Estimate, unit: str, *, signed: bool = False) -> str:
    ends = ends_of(estimate)
    places = _PLACES.get(unit, _three_figures(ends))
    value, *interval = (_written(each, unit, places, signed) for each in ends)
    return f"{value} ({' to '.join(interval) or 'no interval'})"


def exactly(value: float, unit: str, *, signed: bool = False) -> str:
    """A round number, such as a tick or a requirement, with no more places than it needs."""
    shown = 100 * value if unit in _IN_HUNDREDTHS else value
    places = next((each for each in range(9) if math.isclose(round(shown, each), shown, abs_tol=1e-11)), 9)
    return _written(value, unit, places, signed)


def _three_figures(values: Sequence[float]) -> int:
    largest = max(map(abs, values))
    return min(max(2 - math.floor(math.log10(largest)), 0), 8) if largest else 0


def _written(value: float, unit: str, places: int, signed: bool) -> str:
    shown = round(100 * value if unit in _IN_HUNDREDTHS else value, places)
    # A sign outlives rounding: an interval that ends at -0.001 doesn't include 0.
    sign = "\N{MINUS SIGN}" if value < -1e-12 else "+" if signed and value > 1e-12 else ""
    digits = f"{abs(shown):,.{places}f}" if abs(shown) < 1e12 else f"{abs(shown):.3g}"
    return sign + _SIGNS.get(unit, "{}").format(digits)


# Making users' text safe to draw, and making it fit


def visible(text: str) -> str:
    """On one line, with what can't be shown written as an escape."""
    line = " ".join(text[:_LONGEST].split())
    if line.isprintable():
        return line
    return "".join(
        each.encode("unicode_escape").decode()
        if unicodedata.category(each) in _UNSEEN and each not in _JOINERS
        else each
        for each in line
    )


def width(text: str, size: float) -> float:
    """In DejaVu Sans, which is wider than the fonts that a browser would use in its place."""
    return size * sum(map(_advance, visible(text)))


def fitted(text: str, size: float, room: float) -> str:
    """Cut in the middle, since names that are alike tend to differ at the end."""
    if width(text, size) <= room + 1e-6:
        return visible(text)
    start, end = visible(text), visible(text[-_LONGEST:])
    half = (room - width("…", size)) / 2
    return f"{start[: _fitting(start, size, half)]}…{end[len(end) - _fitting(end[::-1], size, half) :]}"


def wrapped(text: str, size: float, room: float) -> list[str]:
    lines, rest = [], visible(text)
    while rest:
        end = max(_fitting(rest, size, room), 1)
        if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


def _fitting(text: str, size: float, room: float) -> int:
    """How many of its first characters fit."""
    for at, character in enumerate(text):
        room -= size * _advance(character)
        if room < -1e-6:
            return at
    return len(text)


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    font = _font()
    if not font.get_char_index(ord(character)):
        return 1.15  # a full-width glyph of another font, or the box that stands for one
    return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 100


@lru_cache(maxsize=1)
def _font() -> "FT2Font":
    with own_settings():
        from matplotlib import get_data_path
        from matplotlib.ft2font import FT2Font

    font = FT2Font(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    font.set_size(100, 72)
    return font


# Using matplotlib without hearing from it, and without leaving a trace in it


@contextmanager
def own_settings() -> Iterator[None]:
    """matplotlib's defaults in place of the user's, within the block, so that reports are alike."""
    with _LOCK:
        settings = _settings()
        from matplotlib import rc_context

        with rc_context(settings), any_glyph():
            yield


@contextmanager
def any_glyph() -> Iterator[None]:
    """A glyph that the fonts here lack is still text in an SVG, which the browser draws with its own."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s)Glyph \d+ .* missing from|Matplotlib currently does not")
        yield


@cache
def _settings() -> Any:
    # The first import reports on its font cache, and on a home folder that it can't write to.
    log = logging.getLogger("matplotlib")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        from matplotlib import font_manager, rcParamsDefault
    except (OSError, ValueError) as error:  # no folder for its cache; a bad MPLBACKEND
        raise NothingToDraw(f"matplotlib could not start: {error}") from error
    finally:
        log.setLevel(level)
    installed = set(font_manager.get_font_names())
    groups = ("axes", "figure", "font", "grid", "lines", "markers", "patch", "path", "savefig", "svg", "text")
    keys = [key for key in rcParamsDefault if key.partition(".")[0] in (*groups, "xtick", "ytick")]
    return {key: rcParamsDefault[key] for key in keys} | {
        "font.family": ["DejaVu Sans", *(each for each in _CJK_FONTS if each in installed)],
        "svg.fonttype": "none",
        "svg.hashsalt": "judge-workbench",
    }
