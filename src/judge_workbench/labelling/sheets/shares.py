"""Which runs go on which rater's sheet."""

import logging

from judge_workbench.errors import InputError, quoted
from judge_workbench.labelling.job import LabellingJob
from judge_workbench.labelling.sheets.blank import Blank
from judge_workbench.labelling.worklist import Assignment, assignments
from judge_workbench.records import Draw

FIRST_RATER, SECOND_RATER = "rater-1", "rater-2"

# A shorter name turns up in ids by chance.
_SHORTEST_AUTHOR = 3

log = logging.getLogger("judge_workbench")


def blank_sheets(job: LabellingJob, draws: list[Draw], raters: list[str], sheets: int) -> list[Blank]:
    """What is left of `draws`, which need not be stored yet. A second sheet has the second share."""
    if not sheets:
        return []
    work = assignments(draws, [each.label for each in job.entries()])
    shares = _both(work, *(raters or (FIRST_RATER, SECOND_RATER))) if sheets == 2 else _one(work, *raters)
    for rater, todo in shares.items():
        if not todo:
            whose = f" for {quoted(rater)}" if rater else ""
            cure = "-n N draws more, and --second SHARE sets how many of those get a second rater."
            if rater is None and any(each.is_open_to(None) for each in work):
                cure = "For the second rater's share, add --rater NAME; -n N draws more."
            raise InputError(f"Nothing is left to export{whose}. {cure}")
    positions = {each: at for draw in draws for at, each in enumerate(draw.ids, start=1)}
    blanks = [Blank.of(job, todo, positions, rater) for rater, todo in shares.items()]
    _warn_of(blanks[0], job)
    return blanks


def _one(work: list[Assignment], rater: str | None = None) -> dict[str | None, list[Assignment]]:
    """A second opinion needs a name, or it might be the first rater's again."""
    return {rater: [each for each in work if (each.is_open_to(rater) if rater else not each.raters)]}


def _both(work: list[Assignment], first: str, second: str) -> dict[str | None, list[Assignment]]:
    doubled = [each for each in work if each.raters_wanted > 1 and each.is_open_to(second)]
    completed_by_second = {each.id for each in doubled if each.raters}
    own = [each for each in work if each.is_open_to(first) and each.id not in completed_by_second]
    return {first: own, second: doubled}


def _warn_of(blank: Blank, job: LabellingJob) -> None:
    if not blank.items[0].texts:
        log.warning("These runs have no texts, so the rater will have to look them up by id.")
    for item in blank.items:
        run = job.runs[item.id]
        authors = (each for each in (run.system, run.system_a, run.system_b) if each)
        if any(len(each) >= _SHORTEST_AUTHOR and each.casefold() in item.id.casefold() for each in authors):
            log.warning(
                "Ids such as %s name the system, so this sheet isn't blind to it. The page hides ids.",
                quoted(item.id),
            )
            return
