import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from judge_workbench.calls.local.engine import Engine
from judge_workbench.calls.local.install import convert
from judge_workbench.errors import InputError
from tests.calls.local import tiny_t5

PROMPTS = ["the sky is blue", "blue is the sky", "Is 12 more than 7, and is the sky blue at night?"]
SPELLINGS = {"yes": ["▁yes", "▁Yes", "yes"], "no": ["▁no", "▁No"], "sky": ["▁sky"], "7": ["7"]}


@pytest.fixture(autouse=True)
def exact_arithmetic(monkeypatch):
    """Without VNNI, a processor's int8 sums saturate, which says nothing about the conversion."""
    monkeypatch.setattr("judge_workbench.calls.local.engine.QUANTISATION", "float32")


def converted(folder):
    target = folder.with_name("converted")
    target.mkdir()
    convert(folder, target)
    return Engine(target, 1024)


def assert_matches(engine, references):
    for prompt, reference in zip(PROMPTS, references, strict=True):
        expected = {
            choice: np.logaddexp.reduce([reference[token] for token in tokens])
            for choice, tokens in SPELLINGS.items()
        }
        # The allowance is for the weights' rounding to int8. A misplaced matrix moves these by about 1.
        assert engine.answer(prompt, list(SPELLINGS)).logprobs == pytest.approx(expected, abs=0.05)


def references(folder):
    return [tiny_t5.first_token_logprobs(folder, prompt) for prompt in PROMPTS]


@pytest.mark.parametrize("flan", [True, False])
def test_the_converted_model_agrees_with_t5_written_in_numpy(tmp_path, flan):
    folder = tiny_t5.build(tmp_path / "model", flan=flan)
    assert_matches(converted(folder), references(folder))


@pytest.mark.parametrize("dtype", ["F16", "BF16"])
def test_half_precision_weights_are_read(folder, dtype):
    expected = references(folder)
    path = folder / "model.safetensors"
    halves = {
        name: values.astype(np.float16)
        if dtype == "F16"
        else ((values.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)
        for name, values in load_file(path).items()
    }
    save_file(halves, path)
    # numpy can't write bfloat16, so relabel the same bits in the file's header.
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = content[8:end].replace(b'"U16"', b'"BF16"')
    path.write_bytes(len(header).to_bytes(8, "little") + header + content[end:])
    assert_matches(converted(folder), expected)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_file_cut_short_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:200])
    with pytest.raises(InputError, match=rf"{file}: .*Fetch the file again"):
        converted(folder)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"num_layers": 3}, r"has no \"encoder\.block\.2"),
        ({"num_layers": "two"}, "can't be converted"),
        ({"feed_forward_proj": "cubic"}, '"cubic", not one of relu'),
    ],
)
def test_a_config_that_does_not_fit_the_weights_is_refused(folder, change, problem):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=problem):
        converted(folder)


def test_weights_that_are_already_quantised_are_refused(folder):
    save_file({"shared.weight": np.zeros((4, 4), np.int8)}, folder / "model.safetensors")
    with pytest.raises(InputError, match="Use unquantised weights"):
        converted(folder)
