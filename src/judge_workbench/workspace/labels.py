"""How the labels that arrive with a command join those that a folder has.

They may be new, a copy of known labels under another name, or a later edition of the same file.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judge_workbench.errors import InputError, counted, option, quoted
from judge_workbench.labelling.differences import FEWEST_FOR_A_COPY, Overlap
from judge_workbench.labelling.job import FIRST_RATER, is_cant_tell
from judge_workbench.readers import column_key
from judge_workbench.readers.questions import answerer
from judge_workbench.records import Assessment, Draw, Label, RecordedVerdict, digest
from judge_workbench.records.slices import grouped
from judge_workbench.records.verdict import UNNAMED

IMPORT_IT = "Bring the sheet in with `judge label RESULTS --import SHEET`."
# What the readers call the rater of a file that names none.
NO_NAME = "human"

Batch = list[Label]
"""One rater's answers to one question, from one file."""
# A file that keeps less than this of what it said is taken to hold other labels.
_KEPT_BY_AN_EDITION = 0.8

log = logging.getLogger("judge_workbench")


def overridden(labels: list[Label], by: list[Label]) -> list[Label]:
    """Both lists, all for one question. Where a rater is in both on an item, the later label, or `by`'s."""
    if not (labels and by):
        return [*by, *labels]
    earlier = {each.item: each for each in labels}
    by = [each for each in by if not (each.item in earlier and earlier[each.item].is_after(each))]
    again = {each.item for each in by}
    return [*by, *(each for each in labels if each.item not in again)]


def as_drawn(
    labels: list[Label], draws: Sequence[Draw], assessments: Sequence[Assessment], known: Sequence[Label]
) -> list[Label]:
    """Labels that name one of `draws` get the question and the rater that `--import` would give them."""
    ours: dict[str | None, Draw] = {each.id: each for each in draws}
    scales = {each.name: each.scale for each in assessments}
    drawn = [each for each in labels if each.draw in ours]
    for each in drawn:
        scale = scales.get(ours[each.draw].rubric)
        is_off_scale = scale and each.unit is None and scale.parse(each.label) is None
        if scale and is_off_scale and (scale.kind == "pairwise" or is_cant_tell(each.label)):
            raise InputError(
                f"{each.place}: {option('labels')} can't read {quoted(each.label)}. {IMPORT_IT}",
                option="labels",
            )
    rater = _author([each for each in drawn if each.rater == NO_NAME], known)

    def placed(label: Label, draw: Draw) -> Label:
        if label.question_digest is None and label.rubric in (None, draw.rubric):
            label = replace(label, rubric=draw.rubric, question_digest=draw.question_digest)
        return replace(label, rater=rater) if (label.rater, label.source) == (NO_NAME, "human") else label

    return [placed(each, ours[each.draw]) if each.draw in ours else each for each in labels]


def _author(unnamed: Sequence[Label], known: Sequence[Label]) -> str:
    """A sheet that is here already under a name must not pass for a second rater who always agrees."""
    said = {(each.id, each.unit, each.draw): each.label.casefold() for each in unnamed}
    agrees: dict[str, list[bool]] = defaultdict(list)
    for each in known:
        if each.source == "human" and not each.adjudicated and (each.id, each.unit, each.draw) in said:
            agrees[each.rater].append(said[each.id, each.unit, each.draw] == each.label.casefold())
    same = [rater for rater, own in agrees.items() if all(own)]
    if same or agrees.keys() <= {FIRST_RATER}:
        return max(same, key=lambda rater: len(agrees[rater]), default=FIRST_RATER)
    raise InputError(
        f"{unnamed[0].place}: whose labels are these? Their runs have other labels, from "
        f"{quoted(next(iter(agrees.keys() - {FIRST_RATER})))}. Name the rater in a column `rater`."
    )


def traced(labels: list[Label], folder: Path, columns: Mapping[str, str]) -> list[Label]:
    """With the file and the column that each was read from. A path is a hash, as folders are shared."""
    files = {name: digest(_relative(Path(name), folder), 6) for name in set(map(_name, labels))}
    return [
        replace(e, read_from=f"{files[_name(e)]}:{columns.get(e.rater) or columns.get('label', '')}")
        for e in labels
    ]


def _relative(path: Path, folder: Path) -> str:
    """The same in any checkout, and on Windows whichever drives they are on."""
    path, folder = (Path("/", *each.resolve().parts[1:]) for each in (path, folder))
    return Path(os.path.relpath(path, folder)).as_posix()


def batches(labels: Iterable[Label]) -> list[Batch]:
    return list(grouped(labels, lambda e: (e.read_from or _name(e), e.rater, e.source, e.asked)).values())


def without_earlier_editions(earlier: list[Label], new: list[Label]) -> list[Label]:
    """A file that is given again is the last word on its labels, unless it has moved on to other runs."""
    before, now = grouped(earlier, _file), grouped(new, _file)
    edited = {file for file in before.keys() & now.keys() if file and _is_edition(now[file], before[file])}
    return [each for each in earlier if _file(each) not in edited]


def without_mistaken_raters(earlier: list[Label], new: list[Label]) -> list[Label]:
    """Less the labels of columns that were taken for raters, and that now arrive as questions."""
    columns = {(each.rater, each.rubric) for each in new if each.rubric}
    asks = {rater: rubric for rater, rubric in columns if answerer(rater, rubric) != answerer(rater, None)}
    held = grouped((each for each in earlier if each.rater in asks), lambda label: label.rubric)
    mixed = {rubric for rubric, own in held.items() if len({asks[each.rater] for each in own}) > 1}
    return [each for each in earlier if not (each.rater in asks and each.rubric in (None, *mixed))]


def without_renamed(stored: list[Assessment], new: list[RecordedVerdict]) -> list[Assessment]:
    """Less the verdicts with no rubric whose columns all arrive as questions, and so would count twice."""
    columns = {(each.judge, each.rubric) for each in new}
    asking = {judge for judge, rubric in columns if answerer(judge, rubric) != answerer(judge, None)}
    return [
        each
        for each in stored
        if each.name != UNNAMED
        or any(not e.judge.is_composite and e.judge.name not in asking for e in each.verdicts)
    ]


def _is_edition(now: list[Label], before: list[Label]) -> bool:
    ids = {each.id for each in before}
    is_same_work = any(
        own[0].rater == other[0].rater or _is_mostly_kept(Overlap.of(own, other), other)
        for own in batches(now)
        for other in batches(before)
    )
    return is_same_work and 2 * len(ids & {each.id for each in now}) >= len(ids)


def _is_mostly_kept(overlap: Overlap, earlier: Batch) -> bool:
    return 2 * overlap.shared >= len(earlier) and overlap.agreeing >= _KEPT_BY_AN_EDITION * overlap.shared


def under_known_names(arriving: list[Label], held: Sequence[Label]) -> list[Label]:
    """The same labels under another name, in the folder or in another file, are one rater's."""
    if not held and len(set(map(_name, arriving))) < 2:
        return arriving
    known, new, found = batches(held), batches(arriving), []
    for batch in new:
        # Raters who stand side by side in one file are different people, and a file may rename its own.
        file = _file(batch[0])
        beside = {own[0].rater for own in new if _name(own[0]) == _name(batch[0])} - {batch[0].rater}
        others = [own for own in known if own[0].rater not in beside and not (file and _file(own[0]) == file)]
        rater = _rater_of(batch, others)
        known.append(batch if rater == batch[0].rater else [replace(each, rater=rater) for each in batch])
        found += known[-1]
    return list(dict.fromkeys(found))


def _rater_of(batch: Batch, known: list[Batch]) -> str:
    first = batch[0]
    if first.rater != NO_NAME and (named := [own for own in known if _person(own[0]) == _person(first)]):
        return named[0][0].rater
    original = next((own[0] for own in reversed(known) if _is_copy(batch, own)), first)
    if original.rater != first.rater:
        log.info(
            "%s: %s from %s repeat those of %s, so they are one rater.",
            _name(first),
            counted(len(batch), "label"),
            quoted(first.rater),
            quoted(original.rater),
        )
    return original.rater


def _is_copy(batch: Batch, original: Batch) -> bool:
    """Two people may well agree on a few runs, so the less a name says, the less it takes."""
    if not _could_be_one(batch[0], original[0]):
        return False
    same = Overlap.of(batch, original).same
    if batch[0].rater == NO_NAME:
        return 2 * same >= len(batch) and (2 * same >= len(original) or same >= FEWEST_FOR_A_COPY)
    most = len(original) if original[0].rater == NO_NAME else max(len(batch), len(original))
    return same >= max(FEWEST_FOR_A_COPY, 0.9 * most)


def repeats(batch: Batch, earlier: Batch) -> bool:
    """Whether it says nothing that the same rater hasn't said in `earlier`."""
    if not _is_same_rater(batch, earlier):
        return False
    overlap = Overlap.of(batch, earlier)
    return overlap.same == len(batch) and (2 * len(batch) >= len(earlier) or overlap.is_no_accident)


def revises(batch: Batch, earlier: Batch) -> bool:
    """Whether it looks like `earlier` with some labels changed or added."""
    if not _could_be_one(batch[0], earlier[0]):
        return False
    overlap = Overlap.of(batch, earlier)
    if batch[0].read_from and batch[0].read_from == earlier[0].read_from:
        return _is_mostly_kept(overlap, earlier)
    return _is_same_rater(batch, earlier) and overlap.is_no_accident and overlap.same == len(earlier)


def with_earlier_texts(arriving: list[Label], absent: Sequence[Label]) -> list[Label]:
    """Labels with ids alone are still for the old texts, if none changed when their runs did."""
    known, found = batches(absent), []
    for batch in batches(arriving):
        texts: dict[str, str | None] = {}
        for earlier in (each for each in known if _is_same_rater(batch, each)):
            overlap, source = Overlap.of(batch, earlier), batch[0].read_from
            if overlap.is_no_accident or (overlap.same and source and source == earlier[0].read_from):
                texts |= {each.id: each.run_digest for each in earlier}
        found += [replace(each, run_digest=each.run_digest or texts.get(each.id)) for each in batch]
    return found


def _could_be_one(one: Label, other: Label) -> bool:
    return one.source == other.source and not (one.rubric and other.rubric and one.rubric != other.rubric)


def _is_same_rater(one: Batch, other: Batch) -> bool:
    is_one_file = one[0].read_from is not None and one[0].read_from == other[0].read_from
    is_named_alike = one[0].rater == other[0].rater or (is_one_file and other[0].rater == NO_NAME)
    return is_named_alike and _could_be_one(one[0], other[0])


def _file(label: Label) -> str:
    return (label.read_from or "").partition(":")[0]


def _name(label: Label) -> str:
    return label.place.rpartition(", ")[0] or "."


def _person(label: Label) -> str:
    """The rater `Lead` is the column `human_lead`, as in an export."""
    return column_key(label.rater).removeprefix("human_")
