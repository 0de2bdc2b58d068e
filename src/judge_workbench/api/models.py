"""Choose the models to call: those named, those that a results folder remembers, or the local judge."""

import logging
import os
from collections import Counter
from dataclasses import replace
from urllib.parse import urlsplit

from judge_workbench.calls.local.catalog import DEFAULT
from judge_workbench.calls.model import Model
from judge_workbench.credentials import HIDDEN
from judge_workbench.errors import InputError
from judge_workbench.records import JudgeInfo
from judge_workbench.workspace.options import JudgeOptions, as_list

_SUGGESTIONS = {
    "OPENAI_API_KEY": "openai/gpt-4o-mini",
    "ANTHROPIC_API_KEY": "anthropic/claude-haiku-4-5",
    "GEMINI_API_KEY": "gemini/gemini-2.5-flash",
    "MISTRAL_API_KEY": "mistral/mistral-small-latest",
    "OPENROUTER_API_KEY": "openrouter/openai/gpt-4o-mini",
}

log = logging.getLogger("judge_workbench")


class UnconfirmedEndpoint(InputError):
    """A results folder names a remote server, or one whose URL has a key, and the user has not."""


def named_models(options: JudgeOptions) -> list[Model]:
    settings = options.get("api_base"), options.get("temperature"), options.get("max_tokens")
    models = [Model.named(name, *settings) for name in as_list(options.get("model"))]
    for name, count in Counter(model.name for model in models).items():
        if count > 1:
            raise InputError(f"--model {name} is given twice. To ask one model several times, use --repeats.")
    if any(model.local for model in models):
        _note_unused(options)
    return models


def default_model(options: JudgeOptions) -> Model:
    if options.get("api_base"):
        raise InputError(
            "--api-base needs --model, such as --model openai/NAME for an OpenAI-compatible server."
        )
    for variable, suggestion in _SUGGESTIONS.items():
        if os.environ.get(variable):
            log.info(
                "Using the small local judge. %s is set: for a stronger one, add --model %s.",
                variable,
                suggestion,
            )
            break
    _note_unused(options)
    return Model.named(DEFAULT)


def _note_unused(options: JudgeOptions) -> None:
    if options.get("temperature") is not None or (options.get("repeats") or 1) > 1:
        log.info("The local judge is deterministic, so --temperature and --repeats don't apply to it.")


def remembered_model(judge: JudgeInfo, options: JudgeOptions) -> Model:
    """The model of a judge in a results folder, with any options that are given now."""
    temperature, max_tokens = options.get("temperature"), options.get("max_tokens")
    model = Model.named(
        judge.name,
        options.get("api_base"),
        judge.call.get("temperature") if temperature is None else temperature,
        max_tokens or judge.call.get("max_tokens"),
    )
    endpoint = judge.endpoint
    if model.api_base or endpoint is None or endpoint == model.endpoint:
        return model
    if HIDDEN in endpoint:
        raise UnconfirmedEndpoint(
            f"These results came from {judge.name} at {endpoint}. Its key isn't stored, so add --api-base "
            "with the whole URL."
        )
    if options.get("offline") or urlsplit(endpoint).hostname in ("localhost", "127.0.0.1", "::1"):
        return replace(model, api_base=endpoint)
    # Folders are passed around, and one must not send the reader's key to a server of its choosing.
    raise UnconfirmedEndpoint(
        f"These results came from {judge.name} at {endpoint}. To call it again, add --api-base {endpoint}."
    )
