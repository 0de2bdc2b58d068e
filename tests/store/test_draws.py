"""A draw's file comes back whole, or is refused."""

import json
import shutil
from dataclasses import replace

import pytest

from judge_workbench.errors import InputError
from judge_workbench.records.draw import Draw, Stratum
from judge_workbench.store.draws import read_draws, write_draw

STRATA = [Stratum("low", ["007", "7"]), Stratum("high", ["東京", "d", "e", "f"])]
DRAW = Draw("draw1-abc", 1, "rubric", "judge", "f00", 3, "2026-01-02", STRATA, ["d", "007"], ["007"], ["d"])


def edited(folder, **changes):
    write_draw(folder, DRAW)
    path = folder / "draw1-abc.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def test_a_draw_comes_back_and_states_its_probabilities(tmp_path):
    write_draw(tmp_path, DRAW)
    assert read_draws(tmp_path) == [DRAW]
    stored = json.loads((tmp_path / "draw1-abc.json").read_bytes())
    assert (stored["format"], [each["probability"] for each in stored["strata"]]) == (1, [0.5, 0.25])


def test_draws_come_in_the_order_made_and_hidden_files_are_ignored(tmp_path):
    for number in (10, 2):
        write_draw(tmp_path, replace(DRAW, id=f"draw{number}-abc", number=number, rubric=f"r{number}"))
    (tmp_path / "._draw2-abc.json").write_bytes(b"\0\5")
    assert [each.number for each in read_draws(tmp_path)] == [2, 10]
    assert read_draws(tmp_path / "none") == []


def test_a_newer_format_is_refused_by_name(tmp_path):
    edited(tmp_path, format=2, strata=None)
    with pytest.raises(InputError, match=r"draw1-abc.json.*format 2.*Upgrade"):
        read_draws(tmp_path)


@pytest.mark.parametrize("content", [b"", b"[]", b"null", b'{"format": 1, "id": "x"', b"\xff\xfe\0", b"{}"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "draw1-abc.json").write_bytes(content)
    with pytest.raises(InputError, match=r"draw1-abc.json: this is not a draw"):
        read_draws(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"ids": ["d", "007", "elsewhere"]},
        {"ids": ["d", "007", "d"]},
        {"second": ["e"]},
        {"swapped": ["e"]},
        {"strata": [{"name": "x", "ids": ["d", "007"]}, {"name": "y", "ids": ["d"]}]},
        {"strata": [{"name": "x", "ids": ["d", "007"]}, {"name": "y", "ids": []}]},
    ],
)
def test_a_draw_that_contradicts_itself_is_refused(tmp_path, change):
    edited(tmp_path, **change)
    with pytest.raises(InputError, match="damaged"):
        read_draws(tmp_path)


def test_a_copy_of_a_draw_is_not_a_second_look(tmp_path):
    write_draw(tmp_path, DRAW)
    shutil.copy(tmp_path / "draw1-abc.json", tmp_path / "draw1-abc copy.json")
    assert read_draws(tmp_path) == [DRAW]


@pytest.mark.parametrize("change", [{"ids": ["e", "007"]}, {"ids": ["e", "7"], "strata": STRATA[::-1]}])
def test_draws_made_in_two_copies_of_a_folder_are_refused_together(tmp_path, change):
    write_draw(tmp_path, DRAW)
    write_draw(tmp_path, replace(DRAW, id="draw1-def", second=[], swapped=[], **change))
    with pytest.raises(InputError, match="draw1-abc and draw1-def"):
        read_draws(tmp_path)
