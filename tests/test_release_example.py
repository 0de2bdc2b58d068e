"""The worked example, run as its README says."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "release"


def test_it_goes_from_runs_to_a_validated_conditional_release(judge, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    printed = {}
    for line in re.findall(r"^(?:python|judge) .*", (EXAMPLE / "README.md").read_text(), re.MULTILINE):
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":
            runpy.run_path(arguments[0], run_name="__main__")
            continue
        done = judge(*arguments)
        assert done.exit_code == int(line.partition("# exits with ")[2] or 0), f"{line}\n{done.output}"
        printed.setdefault(" ".join(arguments[:2]), []).append(" ".join(done.stdout.split()))

    assert printed["gate judged-policy.yaml"][0].count("constructed labels, not on people's") == 2
    assert "1 met, 1 missed" in printed["gate policy.yaml"][0]
    signed, regenerated, on_other_results = printed["validate sign-off"]
    assert signed == regenerated
    assert signed.startswith("VALID: conditional release")
    assert all(rule in on_other_results for rule in ("[hard-gate]", "[stale-sign-off]"))
    kept = json.loads(Path("sign-off/evaluation.json").read_text())["decision"]
    assert kept["conditions"] == json.loads(Path("decision.json").read_text())["conditions"]
