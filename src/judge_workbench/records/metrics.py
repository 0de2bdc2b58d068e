"""The names of estimates, such as `pass^3.gap`, and the user's options for the executable metrics."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from judge_workbench.records.scale import Direction, Scale

_CORRECTED = ".corrected"
_AT_K = re.compile(r"(.*[@^])(\d+)")
_PERCENTILE = re.compile(r"p(\d\d)")
_MOST_DIGITS = 7


@dataclass(frozen=True, slots=True)
class MetricKey:
    """`name[.part][=level][.corrected]`. Results hold it as `str(key)`, and only `parse` takes that apart.

    >>> key = MetricKey.parse("v1.2.mean.corrected", {"v1.2": Scale("ordinal", (1, 2, 3))})
    >>> key.name, key.is_grade, str(key.raw)
    ('v1.2', True, 'v1.2.mean')
    >>> key = MetricKey.parse("pass^3.gap")
    >>> key.declared, key.k, key.part
    ('pass^k', 3, 'gap')
    """

    name: str
    """A rubric or a check, such as `faithfulness`, `latency` or `pass@3`."""
    part: str = ""
    """Which of its figures, such as `mean`, `elo` or `p95`. The main one has none."""
    level: str | None = None
    """A class of a nominal scale, a rated system, or the place of a run's first wrong step."""
    is_corrected: bool = False

    @classmethod
    def parse(cls, text: str, scales: Mapping[str, Scale] | None = None) -> "MetricKey":
        """Give the rubrics' `scales` wherever `text` may be about one, as their names can hold `.` and `=`.

        The longest name that fits is taken. Any other ends at its first dot.
        """
        scales = scales or {}
        fitting = (each for each in scales if f"{text}.".startswith((f"{each}.", f"{each}=")))
        name = max(fitting, key=len, default=text.partition(".")[0])
        rest = text.removeprefix(name)
        part, has_level, level = rest.partition("=")
        key = cls(name, part[1:], level if has_level else None)
        # The name of a system or of a class may itself end so.
        is_named_so = key.is_rating or (key.is_class and name in scales and level in scales[name].levels)
        if rest.endswith(_CORRECTED) and not is_named_so:
            part, has_level, level = rest.removesuffix(_CORRECTED).partition("=")
            key = cls(name, part[1:], level if has_level else None, is_corrected=True)
        # With a stray dot it is no estimate's name, and must not pass for one.
        return key if str(key) == text else cls(text)

    @classmethod
    def at_k(cls, declared: str, k: int, part: str = "") -> "MetricKey":
        """`pass@3`, from `pass@k` and 3."""
        return cls(f"{declared.removesuffix('k')}{k}", part)

    def __str__(self) -> str:
        part, level = self.part and f".{self.part}", "" if self.level is None else f"={self.level}"
        return f"{self.name}{part}{level}{_CORRECTED * self.is_corrected}"

    @property
    def raw(self) -> "MetricKey":
        """The same figure by the judge alone."""
        return replace(self, is_corrected=False)

    @property
    def corrected(self) -> "MetricKey":
        """The same figure, corrected by people's labels."""
        return replace(self, is_corrected=True)

    @property
    def is_main(self) -> bool:
        """Whether it has no part and no level: a check's own figure, or a rubric's pass or win rate."""
        return not self.part and self.level is None

    # Of a rubric

    @property
    def is_grade(self) -> bool:
        """Whether it is a mean on the rubric's scale, and not a share."""
        return self.part in ("mean", "expected") and self.level is None

    @property
    def is_class(self) -> bool:
        """Whether it is the share of one class of a nominal scale."""
        return not self.part and self.level is not None

    @property
    def is_rating(self) -> bool:
        """Whether it is the rating of the system that `level` names."""
        return self.part in ("bradley_terry", "elo") and self.level is not None

    @property
    def is_of_units(self) -> bool:
        """Whether it rests on verdicts on passages, claims or steps, and not on whole runs."""
        return self.part in ("units", "wrong_steps", "first_wrong")

    # Of a check

    @property
    def declared(self) -> str:
        """The name that its metric is declared under: `pass^k` for `pass^3.gap`."""
        found = _AT_K.fullmatch(self.name)
        return f"{found[1]}k" if found else self.name

    @property
    def k(self) -> int | None:
        """The number of trials, or the cut-off of a ranking."""
        found = _AT_K.fullmatch(self.name)
        return int(found[2]) if found and len(found[2]) <= _MOST_DIGITS and found[2][0] != "0" else None

    @property
    def is_over_trials(self) -> bool:
        """Whether it is pass@k or pass^k, or the gap of one from pass@1."""
        return self.declared in ("pass@k", "pass^k")

    @property
    def is_gap(self) -> bool:
        return self.part == "gap"

    @property
    def percentile(self) -> int | None:
        """95 for `latency.p95`."""
        found = _PERCENTILE.fullmatch(self.part)
        return int(found[1]) if found else None


@dataclass(frozen=True, slots=True)
class Rules:
    """The user's options for the executable metrics. A results folder remembers them."""

    k: tuple[int, ...] = ()
    """Numbers of trials, and cut-offs of a ranking. With none, each family chooses its own."""
    forbid: tuple[str, ...] = ()
    """Tools that no run may call."""
    extra_arguments: bool = False
    pass_if: tuple[str, ...] = ()
    """The criteria of the pass rate. With none, all that apply."""
    embedding_model: str | None = None
    better: dict[str, Direction] = field(default_factory=dict)
    """For metrics that have no direction of their own, and the user's."""
