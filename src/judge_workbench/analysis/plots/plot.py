"""What a plot is, and how it finds its subject in a record."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Concatenate, Generic, ParamSpec, TypeVar

from judge_workbench.errors import InputError, printable, quoted, some
from judge_workbench.records import Estimate
from judge_workbench.records.calibration import Calibration, JudgeCalibration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

R = TypeVar("R", contravariant=True)
P = ParamSpec("P")


class NothingToDraw(InputError):
    """The record has nothing for this plot. The message says why, in a sentence."""


@dataclass(frozen=True)
class PendingPlot:
    """A plot with its record and options, which costs nothing until it is drawn."""

    draw: Callable[[], "Figure"]
    caption: str


class Plot(Generic[R, P]):
    """A function from a record to a Figure, with the caption that tells a page's reader how to read it."""

    def __init__(self, function: Callable[Concatenate[R, P], "Figure"], caption: str) -> None:
        self._function, self.caption = function, caption
        self.options = tuple(signature(function).parameters)[1:]
        """The names of its keywords."""

    def __call__(self, record: R, *args: P.args, **options: P.kwargs) -> "Figure":
        return self._function(record, *args, **options)

    def of(self, record: R, *args: P.args, **options: P.kwargs) -> PendingPlot:
        return PendingPlot(partial(self, record, *args, **options), self.caption)


def captioned(caption: str) -> Callable[[Callable[Concatenate[R, P], "Figure"]], Plot[R, P]]:
    """Make a function a `Plot`."""
    return lambda function: Plot(function, caption)


def chosen(name: str | None, among: Iterable[str], noun: str) -> str:
    """`name`, or else the first. A wrong name is the caller's mistake, and so not a `NothingToDraw`."""
    names = list(among)
    if name is None:
        return names[0]
    if name not in names:
        options = some([quoted(each) for each in names], 8)
        raise InputError(printable(f"There is no {noun} {quoted(name)} here. Choose from {options}."))
    return name


def one_judge(calibration: Calibration, name: str | None) -> JudgeCalibration:
    """The judge of that name, or else the record's first."""
    judges = {each.name: each for each in calibration.judges}
    if not judges:
        raise NothingToDraw("The calibration has no judge.")
    return judges[chosen(name, judges, "judge")]


def best_first(calibration: Calibration, name: str | None) -> list[JudgeCalibration]:
    """The judge of that name alone, or else all of them."""
    judge = one_judge(calibration, name)
    return calibration.best_first if name is None else [judge]


def labellers(sources: Mapping[str, int]) -> str:
    """Only labels that are all human are called people's."""
    return "people" if set(sources) == {"human"} else "the labels"


def why_undefined(estimates: Iterable[Estimate]) -> str | None:
    """The first one's reason, if none has a value."""
    found = list(estimates)
    if any(each.value is not None for each in found):
        return None
    return str(found[0].reason) if found else "there is no estimate"
