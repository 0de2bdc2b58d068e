"""All that `judge tune` settles, or refuses, before its first call."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from judge_workbench.api.one_judge import OneJudge
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.calibration.tuning.lineage import example_tasks
from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.yardstick import Goal, Yardstick, classes, decisive
from judge_workbench.calls.model import Model
from judge_workbench.errors import InputError, quoted, some
from judge_workbench.labelling.sampling import Sampling, best_source
from judge_workbench.labelling.splits import in_dev
from judge_workbench.readers import Table
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.rewrite import bare_rubric, spelt_out
from judge_workbench.workspace.measuring import require_directed
from judge_workbench.workspace.options import DataOptions, PathLike, as_list
from judge_workbench.workspace.questions import Question, questions
from judge_workbench.workspace.source import Source, open_source

_DEFAULTS = {"examples": 4, "rounds": 2}
_MOST = 20
_FEWEST_TASKS = 5
_FEWEST_OF_A_CLASS = 3


class TuneOptions(DataOptions, total=False):
    rubric: PathLike | None
    goal: Goal
    examples: int | None
    rounds: int | None
    editor: str | None


@dataclass(frozen=True)
class Setup:
    source: Source
    rubric: Rubric
    judge: OneJudge
    yardstick: Yardstick
    dev: Sample
    test: Sample
    left_out: int
    """Labelled runs that are on neither side."""
    sampling: Sampling
    sources: dict[str, int]
    notes: dict[str, str]
    """What raters wrote of dev runs, by id."""
    examples: int
    rounds: int
    editor: Model | None


def set_up(data: Table, options: TuneOptions) -> Setup:
    goal = options.get("goal", "balanced")
    if goal not in get_args(Goal):
        raise InputError(f"--goal can't be {quoted(goal)}. Give balanced or smaller.")
    source = open_source(data, options)
    question, runs = _question(source, options), source.dataset.runs
    if goal == "smaller" and question.scale.pass_at is None:
        raise InputError(
            "--goal smaller is for the recalls on failures and passes, and there is no pass mark."
        )
    judge = OneJudge.chosen(question, runs, options)
    examples, rounds, editor = _wording_changes(judge, options)
    rubric = spelt_out(question.rubric) if question.rubric else bare_rubric(question.name, question.scale)
    # This refuses a pass mark that the judge can't follow, which the new file would no longer show.
    judge.jobs(question.rubric, [])
    whole = [each for each in best_source(question.labels) if each.unit is None]
    if not whole:
        raise InputError("Tuning needs labels of whole runs, and every label has a `unit`. Add some without.")
    ratings, sampling = build_ratings(whole, runs, question.scale), question.sampling(source.dataset)
    sample = decisive(Sample.of(ratings, runs, sampling))
    side = in_dev(sample.runs)
    dev, test = sample.where(side), sample.where(~side)
    _require_enough(dev.without(example_tasks(rubric)), test)
    return Setup(
        source,
        rubric,
        judge,
        Yardstick(question.scale, goal),
        dev,
        test,
        len(ratings.runs) - len(sample.runs),
        sampling,
        ratings.sources,
        _notes(source, question, dev),
        examples,
        rounds,
        editor,
    )


def _question(source: Source, options: TuneOptions) -> Question:
    found = questions(
        source, as_list(options.get("rubric")), options, default=source.dataset.rubric, needs_labels=True
    )
    require_directed(options, found)
    labelled = [each for each in found if each.labels]
    if source.labels and not found:
        raise InputError(
            f"{source.dataset.name}: there is no judge to tune. Add --rubric, a `judge` column or --verdicts."
            f"{source.dataset.hint}"
        )
    if not labelled:
        if found and (why := found[0].binding.left_behind(found[0].name)):
            raise InputError(why)
        about = f" for {some([each.name for each in found])}" if source.labels else ""
        raise InputError(
            f"{source.dataset.name}: there are no labels{about} to tune on. Run `judge label` on a results "
            f"folder, add a `human` column, or give --labels.{source.dataset.hint}"
        )
    if len(labelled) > 1:
        raise InputError(f"Which rubric? Add --rubric with one of {some([e.name for e in labelled], 10)}.")
    return labelled[0]


def _wording_changes(judge: OneJudge, options: TuneOptions) -> tuple[int, int, Model | None]:
    """How many examples and rounds of editing, and by whom. Only a chat model reads the wording."""
    given = {"examples": options.get("examples"), "rounds": options.get("rounds")}
    name = options.get("editor")
    for flag, value in given.items():
        if value is not None and not 0 <= value <= _MOST:
            raise InputError(f"--{flag} can't be {value}. Give a number from 0 to {_MOST}.")
    if judge.model is None or judge.model.local:
        why = "reads only the rubric's one-line question" if judge.model else "is recorded"
        if name or any(given.values()):
            raise InputError(
                f"{judge.name} {why}, so only its threshold can be tuned. Leave out --examples, --rounds and "
                "--editor, or give --model a chat model."
            )
        if judge.question.scale.pass_at is None:
            cure = "Add --pass-at" if judge.question.scale.graded else "Give --model a chat model"
            raise InputError(
                f"{judge.name} {why}, so only its threshold can be tuned, and there is no pass mark. {cure}."
            )
        return 0, 0, None
    examples, rounds = (_DEFAULTS[flag] if value is None else value for flag, value in given.items())
    editor = (
        Model.named(name, options.get("api_base"), None, options.get("max_tokens")) if name else judge.model
    )
    if editor.local:
        raise InputError(f"--editor {name}: the local judge writes no text. Name a chat model.")
    return examples, rounds, editor if rounds else None


def _require_enough(dev: Sample, test: Sample) -> None:
    tasks = [len(set(each.keys)) for each in (dev, test)]
    if min(tasks) < _FEWEST_TASKS:
        raise InputError(
            f"The labels split into {tasks[0]} dev and {tasks[1]} test tasks, and each side needs "
            f"{_FEWEST_TASKS}. Label runs of more tasks. Without a `task`, runs with one input are one task."
        )
    failures, passes = np.bincount(classes(dev), minlength=2)[:2]
    if dev.scale.pass_at is not None and min(failures, passes) < _FEWEST_OF_A_CLASS:
        raise InputError(
            f"Of the dev runs, {failures} are labelled as failing and {passes} as passing, and tuning needs "
            f"{_FEWEST_OF_A_CLASS} of each. Label more runs."
        )


def _notes(source: Source, question: Question, dev: Sample) -> dict[str, str]:
    """A note on a pair that was shown swapped would name the wrong answer."""
    wanted = {run.id for run in dev.runs} - {each for draw in question.draws for each in draw.swapped}
    names = {name for name, _ in question.binding.wordings[question.name]}
    in_use = {(each.id, each.rater, each.label) for each in best_source(question.labels)}
    return {
        label.id: entry.note.strip()
        for entry in (source.origin.label_log.standing() if source.origin else ())
        if entry.note and entry.note.strip() and (label := entry.label).id in wanted and label.unit is None
        if (label.rubric is None or label.rubric in names) and (label.id, label.rater, label.label) in in_use
    }
