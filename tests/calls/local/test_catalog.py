import re
import shutil
import subprocess
import sys

import pytest

from judge_workbench.calls.local.catalog import DEFAULT, MODEL_FILES, is_local, resolve
from judge_workbench.errors import InputError


def test_only_the_local_provider_is_local():
    assert all(map(is_local, ["local", "local/flan-t5-base", "local/./mine", "local//abs/mine"]))
    assert not any(map(is_local, ["", "localai/llama", "openai/local", "ollama/local/x"]))


def test_the_bare_name_is_the_default():
    assert resolve("local") == resolve(DEFAULT)
    assert resolve("local").name == DEFAULT


@pytest.mark.parametrize("size", ["small", "base", "large"])
def test_a_published_identity_pins_the_revision_and_the_quantisation(size):
    identity = resolve(f"local/flan-t5-{size}").identity
    assert re.fullmatch(rf"google/flan-t5-{size}@[0-9a-f]{{40}}\+int8\.v\d+", identity)


def test_a_folder_is_known_by_its_content_and_not_its_path(folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path / "copy")
    monkeypatch.chdir(tmp_path)
    names = [f"local/{folder}", "local/./my-model", "local/copy"]
    assert [resolve(name).name for name in names] == names
    (identity,) = {resolve(name).identity for name in names}
    assert "my-model" not in identity


@pytest.mark.parametrize("file", MODEL_FILES)
def test_changing_any_file_changes_the_identity(folder, file):
    before = resolve(f"local/{folder}").identity
    with (folder / file).open("ab") as stream:
        stream.write(b" ")
    assert resolve(f"local/{folder}").identity != before


@pytest.mark.parametrize("name", ["local/", "local/flan-t5-bsae", "local/./missing", "openai/gpt-4o"])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(InputError, match=f"{re.escape(name)}.*local/flan-t5-base"):
        resolve(name)


def test_a_missing_file_is_named(folder):
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=r"my-model: there is no tokenizer\.json"):
        resolve(f"local/{folder}")


@pytest.mark.parametrize(
    ("config", "problem"), [("{", "isn't JSON"), ("[]", "only"), ('{"model_type": "llama"}', '"llama"')]
)
def test_a_config_that_is_not_t5_is_refused(folder, config, problem):
    (folder / "config.json").write_text(config)
    with pytest.raises(InputError, match=rf"config\.json: .*{problem}"):
        resolve(f"local/{folder}")


def test_what_a_cached_run_needs_loads_nothing_heavy():
    code = (
        "import sys, judge_workbench.judging.windows, judge_workbench.judging.prompts\n"
        "from judge_workbench.calls.local.catalog import resolve\n"
        "resolve('local')\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"ctranslate2", "huggingface_hub", "litellm", "tokenizers"} & set(loaded.split())
