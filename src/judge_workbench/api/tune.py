"""`judge tune`: search on dev, write the new rubric, and only then open test."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from judge_workbench.api.one_judge import Purse, SeveralSnapshots
from judge_workbench.api.tuning_setup import Setup, TuneOptions, set_up
from judge_workbench.calibration.tuning.editor import LONGEST_ADDITION, MOST_CASES, edit_job
from judge_workbench.calibration.tuning.examples import LONGEST_EXAMPLE
from judge_workbench.calibration.tuning.held_out import tuned_on
from judge_workbench.calibration.tuning.lineage import example_tasks, tuned_file
from judge_workbench.calibration.tuning.paired import compare
from judge_workbench.calibration.tuning.sample import Sample
from judge_workbench.calibration.tuning.search import Candidate, Search
from judge_workbench.calibration.tuning.yardstick import credit
from judge_workbench.calls.forecast import Forecast
from judge_workbench.calls.request import Job
from judge_workbench.documents import MAX_BYTES, file_text
from judge_workbench.errors import InputError
from judge_workbench.files import home, write_whole
from judge_workbench.judging.material import sections
from judge_workbench.judging.regrade import without_threshold
from judge_workbench.readers import Table
from judge_workbench.records import Verdicts
from judge_workbench.records.estimate import plain
from judge_workbench.rubrics import Rubric, parse_rubric
from judge_workbench.store.tuning import Ledger
from judge_workbench.workspace.options import PathLike, call_settings


def forecast_tuning(data: Table, to: PathLike, **options: Unpack[TuneOptions]) -> list[Forecast]:
    purse = Purse(call_settings(options, TuneOptions))
    return purse.forecast(_likely_jobs(_set_up(data, to, options)))


def tune(data: Table, to: PathLike, **options: Unpack[TuneOptions]) -> dict[str, Any]:
    """What `judge tune --json` prints. If nothing helps on dev, no file is written and test stays sealed."""
    purse = Purse(call_settings(options, TuneOptions))
    setup = _set_up(data, to, options)
    ledgers = [Ledger(home()), *([Ledger(setup.source.origin.path)] if setup.source.origin else [])]
    seen = _versions_seen(setup, ledgers)
    purse.confirm(_likely_jobs(setup))

    old, dev, judge = setup.rubric, setup.dev, partial(setup.judge.verdicts, purse)
    try:
        at_first, search = _search(setup, purse)
    except SeveralSnapshots:
        # The first new wording may be what shows that the stored verdicts' model has been replaced.
        purse.answered_by.clear()
        at_first, search = _search(setup, purse)
    threshold, best = search.settle_threshold(), search.best
    result = _outline(setup) | {"trials": search.trials}
    if not best.changes:
        return result | {"verdict": "unchanged", "written": None, "metrics": {}, "versions_tested": len(seen)}

    tested = [at_first.judge.fingerprint, best.under(threshold).judge.fingerprint]
    name = str(setup.source.dataset.description["name"])
    new = _write(Path(to).expanduser(), tuned_file(old, best, threshold, name, set(dev.keys), tested))
    try:
        said = [judge(each, setup.test.runs) for each in (old, replace(new, read_as=old.read_as))]
    except SeveralSnapshots as error:
        raise SeveralSnapshots(f"{error} {to} is untested: delete it, or choose another --to.") from None
    for ledger in ledgers:
        ledger.record(old.name, setup.test.runs, setup.judge.name, tested)
    before, after = (credit(setup.test, each) for each in said)
    unscored = [sum(not each.judgements[run.id].scored for run in setup.test.runs) for each in said]
    written = {
        "path": str(to),
        "version": new.version,
        "changes": list(best.changes),
        "may_hold_run_text": new.fingerprint != old.fingerprint,
    }
    return result | {
        "written": written,
        **plain(compare(setup.test, before, after, setup.yardstick)),
        "unscored": dict(zip(("old", "new"), unscored, strict=True)),
        "versions_tested": len(seen.union(tested)),
    }


def _search(setup: Setup, purse: Purse) -> tuple[Verdicts, Search]:
    """The verdicts on dev under the rubric as it is, and the search for a better wording."""
    old, judge = setup.rubric, partial(setup.judge.verdicts, purse)
    at_first = judge(old, setup.dev.runs)
    start = Candidate(old, without_threshold(at_first), example_tasks(old))
    search = Search(setup.dev, setup.yardstick, judge, setup.notes, start)
    if setup.examples:
        search.try_examples(setup.examples)
    if setup.editor:
        search.try_edits(setup.editor, setup.rounds, lambda job: purse.run([job])[0])
    return at_first, search


def _set_up(data: Table, to: PathLike, options: TuneOptions) -> Setup:
    """A file that is there already may be from this very command, stopped while it was judging test."""
    path = Path(to).expanduser()
    if path.is_dir() or any(each.is_file() for each in path.parents):
        raise InputError(
            f"--to {to}: no file can be written there. Give a new file's name, such as new.yaml."
        )
    setup = set_up(data, options)
    if path.exists():
        try:
            there = parse_rubric(file_text(path, "rubric"), str(path)).tuned
        except InputError:
            there = ()
        if not there or there[:-1] != setup.rubric.tuned or there[-1].judge != setup.judge.name:
            raise _in_the_way(path)
    return setup


def _write(path: Path, text: str) -> Rubric:
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"The new rubric would be over {MAX_BYTES:,} bytes. Use fewer --examples.")
    rubric = parse_rubric(text, str(path))
    if not path.exists():
        write_whole(path, [text.encode()])
    elif file_text(path, "rubric") != text:
        raise _in_the_way(path)
    return rubric


def _in_the_way(path: Path) -> InputError:
    return InputError(f"{path}: this file exists, and tuning never overwrites one. Choose another --to.")


def _versions_seen(setup: Setup, ledgers: list[Ledger]) -> set[str]:
    """The rubric's own record counts too, as it travels to machines that have no ledger."""
    rubric = setup.rubric
    own = [each.tested for each in rubric.tuned if tuned_on(setup.dev.runs, [each]).any()]
    return set().union(*own, *(ledger.versions(rubric.name, setup.test.runs) for ledger in ledgers))


def _likely_jobs(setup: Setup) -> list[Job[Any]]:
    """The calls if every change is tried and kept. Wordings that don't exist yet have stand-ins."""
    rubric, dev, test = setup.rubric, setup.dev.runs, setup.test.runs
    jobs: list[Job[Any]] = [*setup.judge.jobs(rubric, [*dev, *test])]
    if not (setup.examples or setup.editor):
        return jobs
    samples = [sections(rubric.material(run)) for run in dev[: max(setup.examples, MOST_CASES)]]
    additions = [" ".join(text for _, text in each)[:LONGEST_EXAMPLE] for each in samples]
    wordings = [" ".join(additions[: setup.examples])] if setup.examples else []
    for turn in range(setup.rounds):
        if setup.editor:
            jobs.append(edit_job(setup.editor, rubric, [part for each in samples for part in each], [], turn))
            wordings.append("".join(wordings[-1:]) + " word" * (LONGEST_ADDITION // 20))
    for at, wording in enumerate(wordings, start=1):
        stand_in = replace(rubric, instructions=f"{rubric.instructions} {wording}")
        jobs += setup.judge.jobs(stand_in, [*dev, *test] if at == len(wordings) else dev)
    return jobs


def _outline(setup: Setup) -> dict[str, Any]:
    def size(sample: Sample) -> dict[str, int]:
        return {"runs": len(sample.runs), "tasks": len(set(sample.keys))}

    return {
        "format": 1,
        "data": setup.source.dataset.description,
        "rubric": setup.rubric.name,
        "judge": setup.judge.name,
        "goal": setup.yardstick.name,
        "sampling": setup.sampling.describe(),
        "sources": setup.sources,
        "split": {"dev": size(setup.dev), "test": size(setup.test), "left_out": setup.left_out},
    }
