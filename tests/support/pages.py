"""Constructed runs for the tests of report.html, and its text as a reader sees it."""

import html
import re
from pathlib import Path

import pytest

from judge_workbench.analysis.plots.plot import NothingToDraw, Plot


@pytest.fixture
def no_plots(monkeypatch, tmp_path):
    def refuse(self, record, **options):
        raise NothingToDraw("Plots take most of the time.")

    monkeypatch.setattr(Plot, "__call__", refuse)
    monkeypatch.chdir(tmp_path)


def labelled_runs(count=60, **fields):
    """The judge misses every fifth failure."""
    return [
        {
            "id": f"r{at}",
            "input": f"question {at}",
            "output": "answer " * (1 + at % 7),
            "channel": "chat" if at % 3 else "mail",
            "human": "pass" if at % 2 else "fail",
            "judge": "pass" if at % 2 or at % 10 == 0 else "fail",
        }
        | fields
        for at in range(count)
    ]


def unlabelled(runs):
    return [{key: value for key, value in run.items() if key != "human"} for run in runs]


def html_of(folder):
    return (Path(folder) / "report.html").read_text(encoding="utf-8")


def words(markup):
    body = re.sub(r"<(style|script|svg)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(b|code)>", "", body))).split())


def text_of(folder):
    return words(html_of(folder))


def top_of(folder):
    return words(html_of(folder).partition("<nav")[0])
