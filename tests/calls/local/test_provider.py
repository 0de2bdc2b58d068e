import asyncio
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import litellm
import pytest

from judge_workbench.calls.local import catalog, provider
from judge_workbench.calls.local import engine as local_engine
from judge_workbench.calls.local.catalog import resolve
from judge_workbench.calls.local.engine import Engine
from judge_workbench.judging.prompts import support_prompt
from judge_workbench.judging.windows import windows
from tests.calls.local import tiny_t5

ENTAILS = "Does the premise entail the hypothesis?"


def registered(name):
    model = resolve(name)
    provider.register(model)
    return model


@pytest.fixture
def model(folder):
    return registered(f"local/{folder}")


async def call(model, prompt, choices=("yes", "no")):
    messages = [{"role": "user", "content": prompt}]
    return await litellm.acompletion(model=model.name, messages=messages, choices=[*choices], max_retries=0)


def ask(model, *prompts, **options):
    """The replies to prompts that are all in flight at once, from a new loop in a new thread."""

    async def together():
        return await asyncio.gather(*(call(model, prompt, **options) for prompt in prompts))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, together()).result()


def probabilities(reply):
    (token,) = reply.choices[0].logprobs.content
    return {entry.token: math.exp(entry.logprob) for entry in token.top_logprobs}


def test_a_reply_is_an_ordinary_completion(model):
    (reply,) = ask(model, "the sky is blue")
    found = probabilities(reply)
    assert found.keys() == {"yes", "no"}
    assert sum(found.values()) < 0.5, "a random model's mass on the labels must not be scaled up to 1"
    assert reply.choices[0].message.content == max(found, key=found.get)
    assert reply.choices[0].finish_reason == "stop"
    assert reply.model == model.identity
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (5, 1)


def test_probabilities_do_not_depend_on_what_else_is_in_flight(model):
    prompts = ["the sky is blue " * count for count in range(1, 9)]
    alone = [probabilities(*ask(model, prompt)) for prompt in prompts]
    assert [probabilities(reply) for reply in ask(model, *prompts)] == alone


def test_the_event_loop_runs_while_the_model_works(model, monkeypatch):
    started, released = threading.Event(), threading.Event()
    answer = Engine.answer

    def held(*arguments):
        started.set()
        assert released.wait(20)
        return answer(*arguments)

    async def release():
        await asyncio.to_thread(started.wait, 20)
        released.set()

    async def both():
        await asyncio.gather(call(model, "the sky"), release())

    monkeypatch.setattr(Engine, "answer", held)
    asyncio.run(both())


def test_a_prompt_is_read_whole_or_refused(model):
    (reply,) = ask(model, "sky " * (model.context_tokens - 1))
    assert reply.usage.prompt_tokens == model.context_tokens
    with pytest.raises(litellm.ContextWindowExceededError, match="1,025 tokens"):
        ask(model, "sky " * model.context_tokens)


@pytest.mark.parametrize(
    "prompt",
    [
        "Is this true? 今天的天空是蓝色的",
        support_prompt("Is it so?", "the sky is blue " * 40, "天空是蓝色的"),
    ],
)
def test_text_in_unknown_letters_is_refused(model, prompt):
    with pytest.raises(litellm.BadRequestError, match="made for English") as refusal:
        ask(model, prompt)
    assert not isinstance(refusal.value, litellm.ContextWindowExceededError)


@pytest.mark.parametrize("prompt", ["The sky over Beijing, or 北京, is blue today.", "{} <> 🙂", "a \ud83d"])
def test_a_foreign_name_or_a_stray_symbol_is_read(model, prompt):
    assert probabilities(*ask(model, prompt))


@pytest.mark.parametrize(("choices", "problem"), [([], "Pass choices"), (["perhaps"], "isn't one token")])
def test_choices_that_cannot_be_scored_are_refused(model, choices, problem):
    with pytest.raises(litellm.BadRequestError, match=problem):
        ask(model, "the sky", choices=choices)


def test_a_model_must_be_registered_first(model):
    with pytest.raises(litellm.BadRequestError, match="register"):
        ask(resolve("local/flan-t5-large"), "the sky")


def test_registering_again_loads_nothing_and_keeps_other_providers(model, monkeypatch):
    theirs = {"provider": "theirs", "custom_handler": litellm.CustomLLM()}
    monkeypatch.setattr(litellm, "custom_provider_map", [theirs, *litellm.custom_provider_map])
    monkeypatch.setattr("judge_workbench.calls.local.engine.Engine", None)
    provider.register(model)
    assert [entry["provider"] for entry in litellm.custom_provider_map] == ["theirs", "local"]


@pytest.mark.parametrize(("seed", "name"), [(1, "replicate-study"), (2, "gpt-4"), (3, "a b/openai/x")])
def test_a_folder_named_like_a_provider_stays_local(model, tmp_path, monkeypatch, seed, name):
    tiny_t5.build(tmp_path / name, seed=seed)
    monkeypatch.chdir(tmp_path)
    other = registered(f"local/{name}")
    assert [ask(each, "the sky")[0].model for each in (model, other)] == [model.identity, other.identity]
    assert model.identity != other.identity


@pytest.mark.local_model
def test_the_real_model_tells_a_supported_claim_from_a_contradicted_one():
    passage = "The museum opens at nine and closes at five. Entry is free for children."
    claims = ["Children get in free.", "The museum stays open all night."]
    prompts = [support_prompt(ENTAILS, passage, claim) for claim in claims]
    model = registered("local")
    supported, contradicted = map(probabilities, ask(model, *prompts))
    assert supported["yes"] > 0.5 > contradicted["yes"]
    assert sum(supported.values()) > 0.9
    assert probabilities(*ask(model, prompts[0])) == supported


@pytest.mark.local_model
def test_the_real_model_fits_windows_of_text_that_takes_a_token_for_each_character():
    passages = ["7 ; " * 500, "q7;z" * 500, "\N{VULGAR FRACTION ONE HALF}\N{SQUARE KCAL}" * 500]
    claim = "This claim is a long one, and it goes on for a while. " * 5
    prompts = [support_prompt(ENTAILS, window, claim) for window in windows(passages)]
    model = registered("local")
    engine, _ = local_engine._engines[catalog.resolve("local").identity]
    # Counting refuses any that is too long, so only the longest need be run.
    assert ask(model, max(prompts, key=lambda prompt: len(engine._tokens(prompt))))
