import numpy as np
import pytest

import judge_workbench as jw
from judge_workbench.labelling.draws import choose, new_draw
from judge_workbench.workflows.label import open_rubric


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawing") / "eval"
    rows = [{"id": f"r{at}", "judge": "" if at < 6 else str(at % 4)} for at in range(200)]
    jw.score(rows, scale="0..3", pass_at=2, out=folder)
    opened = open_rubric(folder, None)
    return opened.assessment, opened.source.dataset.runs


def test_each_free_run_of_a_stratum_is_as_likely_at_each_place():
    strata, rng = np.array([0, 0, 0, 1, 1, 1, 1]), np.random.default_rng(0)
    firsts = [choose(strata, np.array([1, 3]), [0], rng)[0] for _ in range(2000)]
    assert np.bincount(firsts) / 2000 == pytest.approx([0, 1 / 8, 1 / 8, *[3 / 16] * 4], abs=0.03)


def test_a_second_draw_keeps_the_strata_and_takes_other_runs(scored):
    first = new_draw(*scored, [], size=50, seed=0)
    second = new_draw(*scored, [first], size=150, seed=0)
    assert first == new_draw(*scored, [], size=50, seed=0)
    assert (first.strata[-1].name, len(first.strata[-1].ids), len(first.second)) == ("unscored", 6, 10)
    assert second.strata == first.strata
    assert len({*first.ids, *second.ids}) == 200


def test_a_draw_of_other_runs_is_not_extended(scored):
    assessment, runs = scored
    with pytest.raises(jw.InputError, match="other runs"):
        new_draw(assessment, runs, [new_draw(assessment, runs[:100], [], size=20, seed=0)], size=5, seed=0)
