import pytest

from judge_workbench.labelling.page import state
from tests.support.labelling_page import TRAJECTORY, drawn_job, logged
from tests.support.runs import rag_runs


@pytest.mark.parametrize("servers", [1, 2])
def test_two_raters_split_the_runs_and_both_label_the_second_share(job, site, start, servers):
    one, two = site.rater("rater-1"), (site if servers == 1 else start(job)).rater("rater-2")
    while one.number or two.number:
        for rater in (one, two):
            if rater.number:
                rater.give("pass")
    assert [each[:2] for each in logged(job)] == [
        ("r0", "rater-1"),
        ("r1", "rater-2"),
        ("r1", "rater-1"),
        ("r2", "rater-2"),
        ("r3", "rater-1"),
    ]


def test_a_run_that_was_left_open_goes_to_the_next_rater(job, site, monkeypatch):
    away, rater = site.rater("rater-1"), site.rater("rater-2")
    away.call("hold", item=away.item)
    rest = rater.give("pass", "pass", "pass")["rest"]
    assert (rest["unlabelled"], rest["second"], rest["yours"]) == (1, 1, 0)
    monkeypatch.setattr(state, "LEASE_SECONDS", 0)
    assert rater.show()["run"]["number"] == 1


def test_a_reload_shows_the_same_run_though_an_earlier_one_is_free(site):
    first, rater = site.rater("rater-1"), site.rater("rater-2")
    first.show(view="adjudicate")
    assert (rater.number, rater.show()["run"]["number"], rater.give("pass")["run"]["number"]) == (2, 2, 1)


def test_labelling_goes_on_without_the_shared_file(job, site):
    site.rater("rater-1")
    [path] = job.folder.path.glob(".raters-*.json")
    path.write_text("{")
    assert site.rater("rater-2").give("pass")["done"] == 1
    path.unlink()
    path.mkdir()
    assert [site.rater(f"rater-{at}").number for at in range(2, 6)] == [2, 2, 3, 4]


def test_another_spelling_of_a_name_is_the_same_rater(site):
    site.rater("Rater 1").give("pass", "pass")
    again = site.rater(" rater  1\u200b")
    assert (again.screen["rater"], again.number) == ("Rater 1", 3)


def test_a_ruling_is_added_to_the_first_labels_and_can_be_undone(job, site):
    site.rater("rater-1").give("pass", "pass", None, "pass")
    assert site.rater("rater-2").give("fail", note="no source")["rest"]["disputes"] == 2
    first, judge = job.entries(), site.rater("rater-3", "adjudicate")
    assert [each["number"] for each in judge.screen["disputes"]] == [2, 3]
    assert judge.screen["run"]["targets"][0]["said"] == [
        {"rater": "rater-1", "label": "pass", "note": ""},
        {"rater": "rater-2", "label": "fail", "note": "no source"},
    ]
    assert judge.give("fail", "pass")["left"] == 0
    assert [(x.label.id, x.label.adjudicated) for x in job.entries()[5:]] == [("r1", True), ("r2", True)]
    assert [judge.undo()["run"]["number"] for _ in range(2)] == [3, 2]
    assert job.entries() == first


def test_the_latest_ruling_counts(job, site):
    site.rater().give(None)
    one, two = site.rater("rater-2", "adjudicate"), site.rater("rater-3", "adjudicate")
    item = one.item
    for rater, label in ((one, "pass"), (two, "fail"), (one, "pass")):
        rater.call("save", item=item, label=label)
        assert two.show(item=item)["run"]["targets"][0]["answer"]["label"] == label


def test_a_run_that_someone_has_to_label_is_hidden_from_them(job, site):
    site.rater("rater-1").give("pass", None, note="hidden")
    blind = site.rater("rater-2")
    judge = site.rater("rater-2", "adjudicate")
    assert (blind.number, judge.show(item=blind.item)["disputes"]) == (2, [])
    judge.call("save", item=blind.item, label="pass", expect=409)
    assert "hidden" not in judge.heard
    blind.give("pass")
    assert judge.show()["run"]["number"] == 2


def test_whoever_has_seen_a_runs_labels_never_labels_it_afterwards(job, site, start):
    site.rater("rater-1").give("pass", "pass", "pass", "pass")
    second = site.rater("rater-2")
    second.give("fail")
    assert site.rater("rater-3", "adjudicate").number == 2
    second.undo()
    second.show(view="adjudicate")
    restarted = start(job)
    assert restarted.rater("rater-3").number is None
    second = restarted.rater("rater-2")
    second.give("fail")
    restarted.rater("rater-2", "adjudicate")
    assert "first labels stay" in second.undo(expect=409)["problem"]


def test_steps_are_adjudicated_too(tmp_path, start):
    runs = [{"id": f"t{at}", "messages": TRAJECTORY} for at in range(2)]
    job = drawn_job(tmp_path / "eval", runs, "4", rubric="trajectory", second=[0])
    site = start(job)
    for name, label in (("rater-1", "right"), ("rater-2", "wrong")):
        rater = site.rater(name)
        rater.give("right", step=2)
        rater.give(label, step=4)
        rater.give("3")
    judge = site.rater(view="adjudicate")
    assert [each["step"] for each in judge.screen["run"]["targets"]] == [4]
    judge.give("neutral", step=2, expect=409)
    assert judge.give("neutral", step=4)["run"] is None
    assert logged(job)[-1] == ("t0", "rater-1", "neutral", "4")


def test_close_numbers_agree_unless_the_pass_mark_parts_them(tmp_path, start):
    job = drawn_job(tmp_path / "eval", rag_runs(3), "0.5", scale="0.0..1.0", pass_at=0.5, second=[0, 1, 2])
    site = start(job)
    site.rater("rater-1").give("0.7", "0.7", "0.49")
    site.rater("rater-2").give("0.8", "0.9", "0.5")
    assert [each["number"] for each in site.rater(view="adjudicate").screen["disputes"]] == [2, 3]
