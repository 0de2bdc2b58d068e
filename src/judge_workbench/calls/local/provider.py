"""The local judge as a litellm provider.

register(model)
await litellm.acompletion(model=model.name, messages=[...], choices=["yes", "no"])
"""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import litellm
from litellm.exceptions import BadRequestError, ContextWindowExceededError
from litellm.llms.custom_llm import CustomLLM
from litellm.types.utils import ModelResponse
from litellm.utils import custom_llm_setup

from judge_workbench.calls.local.catalog import PROVIDER, LocalModel
from judge_workbench.calls.local.engine import PromptTooLong, Unanswerable, completion, load_model
from judge_workbench.records.run import digest


class _Provider(CustomLLM):
    def __init__(self) -> None:
        super().__init__()
        self.identities: dict[str, str] = {}

    async def acompletion(  # type: ignore[override]  # litellm passes its many arguments by keyword
        self, *, model: str, messages: Sequence[Any], optional_params: Mapping[str, Any], **_: object
    ) -> ModelResponse:
        try:
            identity = self.identities.get(model)
            if identity is None:
                raise Unanswerable(f"{PROVIDER}/{model} isn't loaded. Call register() with it first.")
            data = await completion(identity, _prompt(messages), _choices(optional_params))
        except PromptTooLong as error:
            raise ContextWindowExceededError(str(error), model, PROVIDER) from error
        except Unanswerable as error:
            raise BadRequestError(str(error), model, PROVIDER) from error
        return ModelResponse(**data)


_provider = _Provider()
_registering = threading.Lock()


def register(model: LocalModel) -> None:
    """Make `model.name` answer through litellm. The first call for a model loads it, and may download it."""
    load_model(model)
    key = digest(model.identity, 16)
    with _registering:
        _provider.identities[key] = model.identity
        # litellm routes on words in a name, and would send a folder's path with "replicate" in it off site.
        litellm.model_alias_map[model.name] = f"{PROVIDER}/{key}"
        others = [entry for entry in litellm.custom_provider_map if entry["provider"] != PROVIDER]
        litellm.custom_provider_map = [*others, {"provider": PROVIDER, "custom_handler": _provider}]
        custom_llm_setup()  # type: ignore[no-untyped-call]


def _prompt(messages: Sequence[Any]) -> str:
    texts = [message.get("content") for message in messages]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise Unanswerable("The local judge reads only messages whose content is plain text.")
    return "\n\n".join(texts)


def _choices(params: Mapping[str, Any]) -> Sequence[str]:
    choices = params.get("choices")
    if not choices or not isinstance(choices, list | tuple) or not all(isinstance(c, str) for c in choices):
        raise Unanswerable('The local judge only picks among answers. Pass choices=["yes", "no"].')
    return choices
