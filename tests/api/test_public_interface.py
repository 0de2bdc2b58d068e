"""The public names: their documentation, their examples, and their match with the commands."""

import ast
import doctest
import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import judge_workbench as jw
from judge_workbench.cli import app
from judge_workbench.workflows.calibrate import CalibrateOptions
from judge_workbench.workflows.score import ScoreOptions

PUBLIC = {name: getattr(jw, name) for name in jw.__all__ if name != "__version__"}
FUNCTIONS = [name for name, each in PUBLIC.items() if inspect.isfunction(each)]
COMMANDS = get_command(app).commands
FUNCTION_OF = {name: name for name in COMMANDS if name in FUNCTIONS} | {"report": "write_report"}
# They choose what is printed, or the exit code.
TERMINAL_ONLY = {"--json", "--all", "--check"}


def described(docstring):
    section = re.search(r"^Args:\n((?:    .*\n?)+)", docstring, re.MULTILINE)
    return re.findall(r"^    \**(\w+): +\S", section[1] if section else "", re.MULTILINE)


def test_type_checkers_see_the_same_names():
    imports = [
        each for each in ast.walk(ast.parse(Path(jw.__file__).read_text())) if isinstance(each, ast.alias)
    ]
    assert sorted(each.name for each in imports if each.asname) == jw.__all__ == dir(jw)


@pytest.mark.parametrize("name", PUBLIC)
def test_each_name_has_a_docstring_of_its_own(name):
    # A dataclass with none is given its signature.
    assert not (PUBLIC[name].__doc__ or f"{name}(").startswith(f"{name}(")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_describes_its_parameters_and_has_an_example(name):
    docstring, parameters = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name]).parameters
    assert sorted(described(docstring)) == sorted(parameters)
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    examples = doctest.DocTestParser().get_examples(docstring.partition("\nExamples:\n")[2])
    assert any(f"{name}(" in each.source and not each.options.get(doctest.SKIP) for each in examples)


@pytest.mark.usefixtures("few_trials")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run_in_an_empty_folder(name, tmp_path, monkeypatch):
    for at, test in enumerate(doctest.DocTestFinder().find(PUBLIC[name], name, globs={"jw": jw})):
        (folder := tmp_path / str(at)).mkdir()
        monkeypatch.chdir(folder)
        assert not doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test).failed


@pytest.mark.parametrize("command", FUNCTION_OF)
def test_each_flag_is_a_keyword_with_the_same_default(command):
    keywords = inspect.signature(PUBLIC[FUNCTION_OF[command]]).parameters
    for flag in COMMANDS[command].params:
        if flag.param_type_name == "option" and flag.opts[0] not in TERMINAL_ONLY:
            assert flag.name in keywords, flag.opts
            assert flag.required or (flag.default or None) == (keywords[flag.name].default or None), flag.opts


@pytest.mark.parametrize(
    ("function", "options"), [(jw.score, ScoreOptions), (jw.calibrate, CalibrateOptions)]
)
def test_each_keyword_is_an_option_with_the_same_default(function, options):
    keywords = list(inspect.signature(function).parameters.values())[1:]
    assert options.of(**{each.name: each.default for each in keywords}) == options()
    with pytest.raises(TypeError, match="rubirc"):
        function([], rubirc="faithfulness")


RUNS = [
    {"id": at, "task": at % 2, "output": "Yes." * at, "human": at > 3, "judge": at > 2} for at in range(8)
]


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("score", "limit", "5"),
        ("score", "seed", "5"),
        ("score", "yes", "no"),
        ("score", "scale", (1, 5)),
        ("score", "price", 2.5),
        ("score", "metric", Path("checks.py")),
        ("calibrate", "max_tokens", 2.5),
        ("calibrate", "require", 0.8),
        ("compare", "out", 3),
        ("convert", "out", None),
        ("escalate", "target", "10%"),
    ],
)
def test_a_value_of_the_wrong_type_is_bad_input_that_names_its_keyword(name, keyword, value):
    with pytest.raises(jw.InputError, match=f"`{keyword}`") as caught:
        PUBLIC[name](RUNS, **{keyword: value})
    assert caught.value.option == keyword


def test_numpys_numbers_any_collection_and_none_are_taken():
    given = jw.score(RUNS, limit=np.float64(5), seed=np.int64(1), by={"task"}, offline=np.True_, retries=None)
    assert given.to_dict() == jw.score(RUNS, limit=5, seed=1, by="task").to_dict()
    assert jw.analyse(given, dev_only=None).dev_only is False


def test_a_misspelt_keyword_is_told_its_nearest():
    with pytest.raises(TypeError, match="Did you mean 'pass_at'"):
        jw.score(RUNS, passat=2)


def test_a_result_with_a_metric_of_ones_own_survives_pickle():
    result = jw.score(RUNS, metric={"long": lambda run: len(run.output or "") > 12})
    assert pickle.loads(pickle.dumps(result)).metrics["long"].value == 0.5


def test_a_gates_status_is_plain_text():
    status = jw.gate(
        {"gates": [{"metric": "success", "min": 0.1}]}, jw.score([{"success": True}] * 30)
    ).status
    assert (type(status), status) == (str, "pass")


def test_a_saved_result_stands_for_its_folder(tmp_path):
    assert jw.write_report(jw.score(RUNS, out=tmp_path / "eval")) == tmp_path / "eval" / "report.html"
    with pytest.raises(jw.InputError, match="not list"):
        jw.export(RUNS, out=tmp_path / "table.csv")


def test_a_judges_version_may_be_a_number_and_is_stored_as_one(tmp_path):
    [judge] = jw.calibrate(RUNS, judge_version=3, out=tmp_path / "eval").judges.values()
    assert '"version": 3' in (tmp_path / "eval" / "manifest.json").read_text()
    assert jw.calibrate(tmp_path / "eval").judges["judge"].fingerprint == judge.fingerprint
