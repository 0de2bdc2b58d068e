"""Download a T5 model and convert it for CTranslate2, once, with numpy in place of torch."""

import json
import logging
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2.specs import Activation, TransformerSpec
from numpy.typing import NDArray
from tokenizers import Tokenizer

from judge_workbench import files
from judge_workbench.calls.local.catalog import MODEL_FILES, QUANTISATION, HubSource, LocalModel
from judge_workbench.errors import InputError, RunStopped, option, quoted
from judge_workbench.records.run import digest

Weights = dict[str, NDArray[np.float32]]

# T5's "gated-gelu" is the tanh approximation, and its plain "gelu" is the exact function.
_ACTIVATIONS = {
    "relu": Activation.RELU,
    "gelu": Activation.GELU,
    "gated-relu": Activation.RELU,
    "gated-gelu": Activation.GELUTanh,
    "gated-silu": Activation.SWISH,
}
_CURE = "Use the files of a T5ForConditionalGeneration model, as save_pretrained writes them."


def convert(source: Path, target: Path) -> None:
    """Fill the empty folder `target` with all that is needed to run the model in `source`."""
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = _read_tokenizer(source / "tokenizer.json")
    weights = _read_weights(source / "model.safetensors")
    try:
        spec = _describe(config, weights)
        _add_vocabulary(spec, config, tokenizer, size=len(weights["shared.weight"]))
        spec.validate()
    except KeyError as error:
        raise InputError(f"{source}: the model has no {quoted(error.args[0], 100)}. {_CURE}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: the model can't be converted ({error}). {_CURE}") from error
    del weights  # so that each matrix is freed as it is quantised
    spec.optimize(quantization=QUANTISATION)
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _read_tokenizer(path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"{path}: this isn't a tokenizer ({error}). Fetch the file again.") from error


def _read_weights(path: Path) -> Weights:
    try:
        tensors = safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: the weights are damaged ({error}). Fetch the file again.") from error
    weights = {}
    while tensors:
        name, tensor = tensors.pop()
        if tensor["dtype"] == "BF16":
            # numpy has no bfloat16, which is the upper half of a float32.
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif layout := {"F32": "<f4", "F16": "<f2"}.get(tensor["dtype"]):
            values = np.frombuffer(tensor["data"], layout).astype(np.float32)
        else:
            raise InputError(f"{path}: {name} is stored as {tensor['dtype']}. Use unquantised weights.")
        weights[name] = values.reshape(tensor["shape"])
    return weights


def _describe(config: dict[str, Any], weights: Weights) -> Any:
    feed_forward = config.get("feed_forward_proj", "relu")
    if feed_forward not in _ACTIVATIONS:
        raise ValueError(f"feed_forward_proj is {quoted(feed_forward)}, not one of {', '.join(_ACTIVATIONS)}")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        activation=_ACTIVATIONS[feed_forward],
        ffn_glu=feed_forward.startswith("gated-"),
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    max_distance = config.get("relative_attention_max_distance", 128)
    _fill_stack(spec.encoder, "encoder", weights, max_distance)
    _fill_stack(spec.decoder, "decoder", weights, max_distance)

    embeddings = weights["shared.weight"]
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = embeddings
    tied = config.get("tie_word_embeddings", True)
    output = weights.get("lm_head.weight", embeddings) if tied else weights["lm_head.weight"]
    spec.decoder.projection.weight = output
    if config.get("scale_decoder_outputs", tied):
        spec.decoder.scale_outputs = float(embeddings.shape[1] ** -0.5)
    return spec


def _fill_stack(stack: Any, side: str, weights: Weights, max_distance: int) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights[f"{side}.final_layer_norm.weight"]
    # Only the first block stores the position bias, and every block uses it.
    position_bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    for number, layer in enumerate(stack.layer):
        block = f"{side}.block.{number}.layer"
        _fill_attention(layer.self_attention, f"{block}.0", "SelfAttention", ("qkv", "o"), weights)
        layer.self_attention.relative_attention_bias = position_bias
        layer.self_attention.relative_attention_max_distance = np.int32(max_distance)
        if side == "decoder":
            _fill_attention(layer.attention, f"{block}.1", "EncDecAttention", ("q", "kv", "o"), weights)
        _fill_feed_forward(layer.ffn, f"{block}.{2 if side == 'decoder' else 1}", weights)


def _fill_attention(attention: Any, part: str, kind: str, fused: tuple[str, ...], weights: Weights) -> None:
    """`fused` names the projections that CTranslate2 stacks into each of its matrices."""
    attention.queries_scale = 1.0  # T5 doesn't divide by the root of the head size
    attention.layer_norm.gamma = weights[f"{part}.layer_norm.weight"]
    for linear, letters in zip(attention.linear, fused, strict=True):
        linear.weight = np.concatenate([weights[f"{part}.{kind}.{letter}.weight"] for letter in letters])


def _fill_feed_forward(ffn: Any, part: str, weights: Weights) -> None:
    ffn.layer_norm.gamma = weights[f"{part}.layer_norm.weight"]
    gated = hasattr(ffn, "linear_0_noact")
    inputs = {"linear_0": "wi_0", "linear_0_noact": "wi_1"} if gated else {"linear_0": "wi"}
    for linear, stored_as in {**inputs, "linear_1": "wo"}.items():
        getattr(ffn, linear).weight = weights[f"{part}.DenseReluDense.{stored_as}.weight"]


def _add_vocabulary(spec: Any, config: dict[str, Any], tokenizer: Tokenizer, size: int) -> None:
    if tokenizer.get_vocab_size() > size:
        raise ValueError(f"the tokenizer has {tokenizer.get_vocab_size():,} tokens and the model {size:,}")
    # The embedding matrix is padded to a round size, and CTranslate2 wants a name for every row.
    tokens = [tokenizer.id_to_token(row) or f"<unused_{row}>" for row in range(size)]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[config.get("decoder_start_token_id", 0)]
    spec.config.eos_token = tokens[config.get("eos_token_id", 1)]


log = logging.getLogger("judge_workbench")


def installed(model: LocalModel) -> Path:
    """The folder of the converted model, made now if it isn't there. If it is, no network is touched."""
    label = model.source.repo.rpartition("/")[2] if isinstance(model.source, HubSource) else "folder"
    target = files.home() / "models" / f"{label}-{digest(model.identity, 16)}"
    if target.is_dir():
        return target
    # Each process builds in a folder of its own, so a reader sees the whole model or none of it.
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        partial.mkdir(parents=True)
        source = _download(model.source) if isinstance(model.source, HubSource) else model.source
        log.info("Converting %s into %s. This happens once.", model.name, target)
        convert(source, partial)
        _publish(partial, target)
    except OSError as error:
        raise RunStopped(
            f"{target.parent}: can't store {model.name} ({error.strerror or error}). "
            "Make room there, or set JUDGE_HOME to a folder that you can write to."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return target


def _download(source: HubSource) -> Path:
    import huggingface_hub

    cached = [
        huggingface_hub.try_to_load_from_cache(source.repo, file, revision=source.revision)
        for file in MODEL_FILES
    ]
    if not all(isinstance(path, str) for path in cached):
        log.info("Downloading %s (%.1f GB) from Hugging Face, once.", source.repo, source.download_gb)
    try:
        paths = [
            huggingface_hub.hf_hub_download(source.repo, file, revision=source.revision)
            for file in MODEL_FILES
        ]
    except Exception as error:  # the hub, its HTTP client and its transfer library share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise RunStopped(
            f"Can't download {source.repo} from Hugging Face: {cause}\n"
            f"Check the connection, and that {huggingface_hub.constants.HF_HUB_CACHE} (set by HF_HOME) has "
            f"{source.download_gb} GB free, then run the command again. Without a connection, put the "
            f"model's {', '.join(MODEL_FILES)} in a folder and pass {option('model')} local/./<folder>."
        ) from error
    return Path(paths[0]).parent


def _publish(partial: Path, target: Path) -> None:
    for path in partial.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    try:
        partial.rename(target)
    except OSError:
        if not target.is_dir():  # otherwise another process finished first, with the same model
            raise
