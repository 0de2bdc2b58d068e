"""Which labelled runs stand for the rest."""

from dataclasses import replace

import numpy as np
import pytest

from judge_workbench.errors import InputError
from judge_workbench.labelling.sampling import Sampling, best_source
from judge_workbench.records import Dataset, Label, Run
from judge_workbench.records.draw import Draw, Stratum

RUNS = "abcdefghijklmnopqrst"
DATASET = Dataset("runs", [Run(each) for each in RUNS])
STRATA = [Stratum("low", list(RUNS[:5])), Stratum("high", list(RUNS[5:]))]
FIRST = Draw("draw1", 1, "verdict", "judge", "f00", 0, "2026-01-02", STRATA, list("kafbmg"), [], [])
SECOND = replace(FIRST, id="draw2", number=2, ids=list("hcn"))


def labels(ids, draw="draw1", **more):
    return [Label(each, "rater-1", "pass", draw=draw, **more) for each in ids]


def sampling(given, draws=(FIRST,), cant_tell=(), stated=None):
    return Sampling.of(replace(DATASET, sampling=stated), given, draws, cant_tell)


def chosen(found):
    return {RUNS[at] for at in np.flatnonzero(found.chosen)}


def test_a_finished_draw_brings_its_strata():
    found = sampling(labels("kafbmg"))
    assert (found.kind, chosen(found), found.strata.tolist()) == ("drawn", set("kafbmg"), [0] * 5 + [1] * 15)


def test_stopping_early_leaves_a_smaller_draw():
    found = sampling(labels("kaf"))
    assert (chosen(found), found.summary().not_reached) == (set("kaf"), 3)


def test_a_run_that_was_passed_over_stays_chosen():
    assert chosen(sampling(labels("kb"))) == set("kafb")
    assert chosen(sampling(labels("k"), cant_tell=labels("f"))) == set("kaf")


def test_each_draw_is_cut_where_its_own_labels_end_and_is_a_look():
    found = sampling(labels("ka") + labels("hc", "draw2"), [FIRST, SECOND])
    assert (chosen(found), found.looks) == (set("kahc"), 2)


def test_labels_outside_the_draw_are_counted_and_stand_for_nothing():
    found = sampling(labels("kaf") + labels("st", None) + labels("r"))
    assert (found.kind, chosen(found), found.outside) == ("drawn", set("kaf"), 3)


def test_labels_that_name_no_draw_count_if_they_are_mostly_its_runs():
    assert chosen(sampling(labels("kafs", None))) == set("kaf")
    assert sampling(labels("kgpqrst", None)).kind == "unknown"


def test_a_draw_with_no_gap_counts_however_many_other_runs_have_labels():
    found = sampling(labels("kafbmg" + "nopqrst", None))
    assert (found.kind, chosen(found), found.outside) == ("drawn", set("kafbmg"), 7)


def test_an_earlier_label_on_a_drawn_run_counts_only_once_the_raters_get_there():
    earlier = labels("fgpqrst", None)
    assert chosen(sampling(earlier + labels("k"))) == {"k"}
    assert chosen(sampling(earlier + labels("ka"))) == set("kaf")


def test_an_earlier_label_on_a_later_draw_s_first_run_is_not_lost():
    found = sampling(labels("hpqrst", None) + labels("kafbmg") + labels("c", "draw2"), [FIRST, SECOND])
    assert chosen(found) == set("kafbmghc")


@pytest.mark.parametrize("stated", [None, "random", "by-label"])
def test_without_a_draw_it_is_as_stated(stated):
    found = sampling(labels("abc", None), [], stated=stated)
    assert (found.kind, chosen(found), found.looks) == (stated or "unknown", set("abc"), 1)


def test_labels_whose_draw_is_lost_are_never_taken_as_random():
    assert sampling(labels("kaf"), [], stated="random").kind == "unknown"


def test_a_label_on_every_run_is_a_census_unless_the_runs_were_picked_by_label():
    assert sampling(labels(RUNS, None)).kind == "census"
    assert sampling(labels(RUNS, None), [], stated="by-label").kind == "by-label"


def test_labels_of_steps_count_only_where_no_whole_run_has_one():
    steps = labels("kafb", unit="2")
    assert chosen(sampling(steps)) == set("kafb")
    assert chosen(sampling(steps + labels("k"))) == {"k"}


def test_a_draw_of_other_runs_is_refused():
    with pytest.raises(InputError, match="draw1 was made from other runs"):
        sampling(labels("k"), [replace(FIRST, strata=STRATA[1:])])


def test_a_model_s_labels_give_way_to_people_s():
    people, model = labels("k"), labels("af", source="model")
    assert (best_source(model + people), best_source(model)) == (people, model)
