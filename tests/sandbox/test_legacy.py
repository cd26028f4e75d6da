import pytest

from loaders.contract import CallRefused
from loaders.imports import PROTOCOL_MODULES
from tests.sandbox.helpers import attempt, seed

pytestmark = pytest.mark.anyio

ASK = "self._call_llm([{'role': 'user', 'content': query}])"


async def refuse(messages, temperature=0.0):
    raise CallRefused("the prompt is too long")


async def test_the_model_gets_only_roles_contents_and_the_temperature(sandbox):
    async def ask(messages, temperature=0.0):
        return repr((messages, temperature))

    body = "return self._call_llm([dict(self.messages_raw[0], model='dearer')], temperature=1)"
    outcome = await attempt(sandbox, seed(body), ask=ask)
    assert outcome.status == "answered"
    assert outcome.answer == "([{'role': 'user', 'content': 'raw'}], 1.0)"


async def test_what_was_perceived_stays_in_the_child(sandbox):
    source = seed("return perceived_info['f']()", perception="return {'f': context.upper}")
    assert (await attempt(sandbox, source)).answer == "CONTEXT"


@pytest.mark.parametrize("perceived", ["{}", "context"])
async def test_a_retry_is_told_what_failed(sandbox, perceived):
    source = seed(
        "return str(perceived_info) if 'failed' in str(perceived_info) else 'draft'",
        perception=f"return {perceived}",
        verification="return answer != 'draft'",
    )
    outcome = await attempt(sandbox, source)
    assert "rejected answer was: draft" in outcome.answer
    assert [step.text for step in outcome.steps] == ["draft"]


async def test_three_failed_checks_block_the_answer(sandbox):
    outcome = await attempt(sandbox, seed("return 'no'", verification="return False"))
    assert (outcome.status, outcome.answer, len(outcome.steps)) == ("blocked", "", 3)


async def test_the_cap_on_calls_is_exact(sandbox):
    source = seed(f"return {ASK} + {ASK}")
    assert (await attempt(sandbox, source, model_calls=2)).answer == "queryquery"
    assert (await attempt(sandbox, source, model_calls=1)).status == "limit"


async def test_a_refusal_is_the_result_unless_it_is_caught(sandbox):
    outcome = await attempt(sandbox, seed(f"return {ASK}"), ask=refuse)
    assert outcome.status == "refused"
    assert "too long" in outcome.detail
    careful = seed(f"try:\n    {ASK}\nexcept Exception as error:\n    return str(error)")
    assert (await attempt(sandbox, careful, ask=refuse)).answer == "the prompt is too long"


async def test_an_outage_cannot_be_caught_and_is_no_result(sandbox):
    async def down(messages, temperature=0.0):
        raise ConnectionError("down")

    careful = seed(f"try:\n    {ASK}\nexcept BaseException:\n    return 'guess'")
    with pytest.raises(ConnectionError):
        await attempt(sandbox, careful, ask=down)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("'text'", "must be a list"),
        ("[]", "must be a list"),
        ("['text']", "role"),
        ("[dict(role=['user'], content='')]", "role"),
        ("[dict(role='user', content=3)]", "content"),
        ("self.messages_raw, float('nan')", "temperature"),
        ("self.messages_raw, True", "temperature"),
        ("self.messages_raw, 3", "temperature"),
        ("[self]", "not plain data"),
    ],
)
async def test_a_malformed_request_never_reaches_the_model(sandbox, arguments, cause):
    outcome = await attempt(sandbox, seed(f"return self._call_llm({arguments})"), ask=None)
    assert outcome.status == "error"
    assert cause in outcome.detail


async def test_a_number_is_an_answer_but_none_is_not(sandbox):
    assert (await attempt(sandbox, seed("return 42"))).answer == "42"
    assert "must return a str" in (await attempt(sandbox, seed("pass"))).detail


@pytest.mark.parametrize("module", [*PROTOCOL_MODULES, None])
async def test_every_way_to_name_the_base_class(sandbox, module):
    source = seed("return 'yes'").partition("\n")[2]
    header = f"from {module} import BaseProtocol" if module else ""
    assert (await attempt(sandbox, header + source)).answer == "yes"


async def test_the_last_seed_class_is_the_one(sandbox):
    last = "class Last(Candidate):\n    word = 'last'\nclass Helper: pass\nAlias = Candidate\n"
    assert (await attempt(sandbox, seed("return self.word") + last)).answer == "last"


async def test_chance_follows_the_job_seed(sandbox):
    source = seed("return f'{random.random()} {hash(query)}'", top="import random")
    first, again, other = [(await attempt(sandbox, source, job_seed=n)).answer for n in (1, 1, 2)]
    assert first == again != other
