import errno
import logging
import shutil
import subprocess
import sys

import huggingface_hub
import pytest

from judge_workbench import files
from judge_workbench.calls.local import install
from judge_workbench.calls.local.catalog import MODEL_FILES, resolve
from judge_workbench.calls.local.engine import Engine
from judge_workbench.errors import RunStopped

DISK_FULL = OSError(errno.ENOSPC, "No space left on device")


def stored():
    return list((files.home() / "models").iterdir())


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_published_model_is_downloaded_once_at_its_revision(folder, monkeypatch, caplog, capsys):
    asked = []

    def download(repo, file, revision):
        asked.append((repo, file, revision))
        return str(folder / file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    model = resolve("local")
    with caplog.at_level(logging.INFO, "judge_workbench"):
        target = install.installed(model)
    shutil.rmtree(folder)
    assert install.installed(model) == target
    assert Engine(target, 1024).answer("the sky", ["yes"]).prompt_tokens == 3
    assert asked == [("google/flan-t5-base", file, model.source.revision) for file in MODEL_FILES]
    assert "Downloading google/flan-t5-base (1.0 GB)" in caplog.text
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("error", [ConnectionError("Name or service not known"), DISK_FULL])
def test_a_failed_download_stops_the_run_with_a_cure(monkeypatch, error):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", raising(error))
    with pytest.raises(RunStopped, match=r"(?s)Can't download google/flan-t5-base.*`model` local/") as stop:
        install.installed(resolve("local"))
    assert str(error) in str(stop.value)
    assert stored() == []


def test_a_disk_that_fills_up_leaves_no_half_model(folder, monkeypatch):
    monkeypatch.setattr(shutil, "copyfile", raising(DISK_FULL))
    with pytest.raises(RunStopped, match=r"No space left on device.*JUDGE_HOME"):
        install.installed(resolve(f"local/{folder}"))
    assert stored() == []


def test_the_slower_of_two_processes_uses_the_model_of_the_faster(folder, monkeypatch):
    convert = install.convert
    rival = (
        "import sys\n"
        "from judge_workbench.calls.local import catalog, install\n"
        "install.installed(catalog.resolve(sys.argv[1]))"
    )

    def overtaken(source, partial):
        convert(source, partial)
        subprocess.run([sys.executable, "-c", rival, f"local/{folder}"], check=True)

    monkeypatch.setattr(install, "convert", overtaken)
    target = install.installed(resolve(f"local/{folder}"))
    assert stored() == [target]
    Engine(target, 1024)


def test_a_damaged_conversion_says_how_to_rebuild_it(folder):
    target = install.installed(resolve(f"local/{folder}"))
    (target / "model.bin").write_bytes((target / "model.bin").read_bytes()[:500])
    with pytest.raises(RunStopped, match="Delete the folder"):
        Engine(target, 1024)
