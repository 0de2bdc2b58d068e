"""Draw runs for labelling and correct a judge's mean, on pandas Series and with no results folder."""

from typing import Any, Literal

import pandas as pd

from judge_workbench.errors import InputError
from judge_workbench.records import Estimate
from judge_workbench.records.draw import SampleDraws
from judge_workbench.workflows.sample import StratifiedSample


class Sample:
    """The runs to label, and how they were chosen.

    `draw_sample` makes one. Give it to `corrected_mean` with the labels, or as `sample` to `calibrate` or
    `score`, which then weight the labels by it.

    Examples:
        >>> import pandas as pd
        >>> sample = jw.draw_sample(pd.Series([0, 1, 2, 3] * 250), n=40)
        >>> larger = sample.more(20)
        >>> len(larger), larger.ids[:40] == sample.ids
        (60, True)
    """

    def __init__(self, drawn: StratifiedSample) -> None:
        self._drawn = drawn

    @property
    def ids(self) -> list[Any]:
        """Label them in this order. It is random, so stopping early still leaves a valid sample."""
        return self._drawn.index[self._drawn.places].tolist()

    def more(self, n: int) -> "Sample":
        """Draw more runs from the same strata.

        Args:
            n: How many to add.

        Returns:
            A new sample, with this one's runs first.

        Raises:
            InputError: Fewer than `n` runs are left to draw.
        """
        return Sample(self._drawn.more(n))

    def to_frame(self) -> pd.DataFrame:
        """A row for each drawn run: its `score`, its `stratum`, and as `weight` the runs it stands for."""
        return self._drawn.to_frame()

    def design(self) -> SampleDraws:
        """Its strata and its draws by run id, as `calibrate` and `score` store them."""
        return self._drawn.design()

    def __len__(self) -> int:
        return len(self._drawn.places)

    def __repr__(self) -> str:
        runs, strata = len(self._drawn.index), self._drawn.strata.max() + 1
        return f"<Sample: {len(self):,} of {runs:,} runs, strata {strata}, seed {self._drawn.seed}>"


def draw_sample(
    scores: "pd.Series[Any]",
    n: int = 100,
    seed: int = 0,
    *,
    pass_at: float | None = None,
    tasks: "pd.Series[Any] | None" = None,
) -> Sample:
    """Choose runs for people to label, stratified by a judge's scores.

    Args:
        scores: The judge's score of every run, by run id. They may be on any range, with higher for better
            and NaN for an unscored run.
        n: How many runs to draw.
        seed: The same seed and scores give the same sample.
        pass_at: The lowest passing score. It keeps passes and failures in separate strata.
        tasks: Each run's task, by run id, for an interval about the system. Without it, every run is a task
            of its own.

    Returns:
        The sample, whose `ids` are the runs to label, in order.

    Raises:
        InputError: An id occurs twice, a score is no number, a run has no task, or there are fewer than `n`
            runs.

    Examples:
        >>> import pandas as pd
        >>> jw.draw_sample(pd.Series([0, 1, 2, 3] * 250), n=100, seed=0)
        <Sample: 100 of 1,000 runs, strata 4, seed 0>
    """
    return Sample(StratifiedSample.draw(scores, n, seed, pass_at, tasks))


def corrected_mean(
    sample: Sample,
    labels: "pd.Series[Any]",
    *,
    scale: tuple[float, float] | None = None,
    about: Literal["runs", "system"] = "runs",
) -> Estimate:
    """Estimate the mean label that people would have given all of the runs.

    Drawn runs after the last label were not reached, and are dropped. Those before it that have no label
    were passed over, and the interval allows for any label on them.

    Args:
        sample: What `draw_sample` returned.
        labels: By run id: 0 and 1, booleans, pass and fail, or grades. Those of undrawn runs are ignored.
        scale: The lowest and the highest possible label. Without it, labels in 0..1 have those ends, and
            grades take the judge's range too.
        about: `"runs"` for just these runs. `"system"` adds the variation between tasks.

    Returns:
        The mean, with its 95% interval. It is undefined if no drawn run has a label.

    Raises:
        InputError: No id of `labels` is a drawn run's, or a label is no number or is outside `scale`.

    Examples:
        >>> import pandas as pd
        >>> scores = pd.Series([0, 1, 2, 3] * 250)
        >>> sample = jw.draw_sample(scores, n=100, seed=0)
        >>> labels = scores[sample.ids] >= 2  # in practice, people's
        >>> found = jw.corrected_mean(sample, labels)
        >>> found.value, found.n
        (0.5, 100)
    """
    if not isinstance(sample, Sample):
        raise InputError(
            f"sample must be what draw_sample returned, not a {type(sample).__name__}.", option="sample"
        )
    return sample._drawn.corrected_mean(labels, scale, about)
