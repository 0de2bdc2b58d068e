"""Run a converted model: a prompt and its allowed answers → the probability of each. It loads once."""

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from judge_workbench.calls.local.catalog import QUANTISATION, LocalModel
from judge_workbench.calls.local.install import installed
from judge_workbench.errors import JudgeError, RunStopped, quoted

_MAX_WORKERS = 8
_WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"
# The share of letters that may be unknown: enough for a foreign name, too little for a foreign text.
_MAX_UNKNOWN_IN_PROMPT = 0.1
_MAX_UNKNOWN_IN_LINE = 0.5


class Unanswerable(JudgeError):
    """The model can't answer this request, and trying again won't help."""


class PromptTooLong(Unanswerable):
    """The prompt doesn't fit the model. It is never cut to fit."""


@dataclass(frozen=True)
class ChoiceLogprobs:
    """Each choice's log probability out of the whole vocabulary, so the probabilities sum to under 1."""

    logprobs: dict[str, float]
    prompt_tokens: int


class Engine:
    """A loaded model. `answer` blocks, and `workers` threads calling it keep every core busy."""

    def __init__(self, folder: Path, context_tokens: int, cores: int | None = None) -> None:
        self.cores = cores = cores or _usable_cores()
        self.workers = min(cores, _MAX_WORKERS)
        self._context_tokens = context_tokens
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._translator = ctranslate2.Translator(
                str(folder),
                compute_type=QUANTISATION,
                inter_threads=self.workers,
                intra_threads=cores // self.workers,
            )
        except Exception as error:  # tokenizers raises nothing narrower
            raise RunStopped(
                f"{folder}: the converted model won't load ({error}). Delete the folder to have it rebuilt."
            ) from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._unknown_id = self._tokenizer.token_to_id("<unk>")
        self._spellings: dict[str, list[int]] = defaultdict(list)
        for token, token_id in sorted(self._tokenizer.get_vocab().items()):
            self._spellings[token.removeprefix(_WORD_START).lower()].append(token_id)

    def answer(self, prompt: str, choices: Sequence[str]) -> ChoiceLogprobs:
        """How likely each choice, in any case or spacing, is as the first token of the reply."""
        token_ids = {choice: self._token_ids(choice) for choice in choices}
        tokens = self._tokens(prompt)
        # A batch of one, so that a prompt's result can't depend on what else is in flight.
        (result,) = self._translator.translate_batch(
            [tokens],
            beam_size=1,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=1,
            return_end_token=True,
            return_logits_vocab=True,
        )
        logits = np.array(result.logits[0][0], dtype=np.float64).ravel()
        total = np.logaddexp.reduce(logits)
        logprobs = {
            choice: float(np.logaddexp.reduce(logits[ids]) - total) for choice, ids in token_ids.items()
        }
        return ChoiceLogprobs(logprobs, len(tokens))

    def _token_ids(self, choice: str) -> list[int]:
        if ids := self._spellings.get(choice.strip().lower()):
            return ids
        raise Unanswerable(f"The choice {quoted(choice)} isn't one token of this model. Use yes and no.")

    def _tokens(self, prompt: str) -> list[str]:
        prompt = prompt.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
        encoding = self._tokenizer.encode(prompt)
        ids = encoding.ids
        spans = zip(ids, encoding.offsets, strict=True)
        _check_readable(prompt, [span for token_id, span in spans if token_id == self._unknown_id])
        if len(ids) > self._context_tokens:
            raise PromptTooLong(
                f"The prompt has {len(ids):,} tokens, and the local judge reads {self._context_tokens:,}. "
                "Choose a model with a longer context with --model."
            )
        return [self._tokenizer.id_to_token(token_id) or "<unk>" for token_id in ids]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _check_readable(prompt: str, unknown_spans: list[tuple[int, int]]) -> None:
    """Count letters, not tokens: a whole Chinese sentence becomes a single unknown token.

    Lines are checked too, so that a long English passage can't hide an unreadable answer.
    """
    unknown = {letter for start, end in unknown_spans for letter in prompt[start:end] if letter.isalpha()}
    if not unknown:
        return
    lines = [(line, _MAX_UNKNOWN_IN_LINE) for line in prompt.splitlines()]
    for text, allowed in [*lines, (prompt, _MAX_UNKNOWN_IN_PROMPT)]:
        letters = [character for character in text if character.isalpha()]
        if sum(letter in unknown for letter in letters) > allowed * len(letters):
            raise Unanswerable(
                "Much of this text is in letters that the local judge doesn't know: it is made for English. "
                "Choose a multilingual model with --model."
            )


_engines: dict[str, tuple[Engine, ThreadPoolExecutor]] = {}
_loading = threading.Lock()


def load_model(model: LocalModel, cores: int | None = None) -> None:
    """The first call for a model may download it. It runs on all cores, unless it is given a share."""
    with _loading:
        present = _engines.get(model.identity)
        if present is None or cores not in (None, present[0].cores):
            engine = Engine(installed(model), model.context_tokens, cores)
            # Not the event loop's own pool: litellm needs that to start each call, and it ends with the loop.
            _engines[model.identity] = engine, ThreadPoolExecutor(engine.workers, "local-judge")


async def completion(identity: str, prompt: str, choices: Sequence[str]) -> dict[str, Any]:
    """A loaded model's answer, as a chat completion in OpenAI's format. Raises `Unanswerable`."""
    engine, threads = _engines[identity]
    answer = await asyncio.wrap_future(threads.submit(engine.answer, prompt, choices))
    ranked = sorted(answer.logprobs.items(), key=lambda entry: -entry[1])
    top = [{"token": choice, "logprob": logprob, "bytes": None} for choice, logprob in ranked]
    reply = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": top[0]["token"]},
        "logprobs": {"content": [{**top[0], "top_logprobs": top}]},
    }
    tokens = answer.prompt_tokens
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    return {"model": identity, "choices": [reply], "usage": usage}
