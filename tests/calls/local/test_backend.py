"""`--direct` reaches the local judge without litellm."""

import asyncio
import subprocess
import sys

import pytest

from judge_workbench.calls.backends.interface import CallError, ErrorKind
from judge_workbench.calls.backends.routing import backend_for
from judge_workbench.calls.model import CallSettings, Model
from judge_workbench.calls.request import Request, RequestFeatures


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [("the sky is blue", None), ("sky " * 2000, ErrorKind.TOO_LONG), ("天空是蓝色的", ErrorKind.REJECTED)],
    ids=["answered", "too long", "unreadable"],
)
def test_both_routes_give_the_same_reply_or_the_same_refusal(folder, tmp_path, prompt, kind):
    model = Model.named(f"local/{folder}")
    request = Request(model, None, prompt, choices=("yes", "no"))

    def through(direct):
        backend = backend_for(model, CallSettings(tmp_path, direct=direct))
        backend.load()
        try:
            return asyncio.run(backend.send(request, RequestFeatures(0)))
        except CallError as error:
            return error

    found = through(direct=True)
    assert found == through(direct=False)
    assert getattr(found, "kind", None) is kind


def test_it_loads_no_litellm(folder):
    program = (
        "import sys, judge_workbench as jw;"
        "run = {'input': 'the sky', 'contexts': ['the sky is blue'], 'output': 'blue'};"
        "jw.score([run], rubric='faithfulness', model=sys.argv[1], direct=True);"
        "assert 'ctranslate2' in sys.modules and 'litellm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, f"local/{folder}"], check=True)
