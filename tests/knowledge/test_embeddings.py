import pytest

from archive.calls import CallLog
from archive.database import Database
from evolver.errors import BudgetExhausted, RunInterrupted
from evolver.knowledge.similarity import matrix
from evolver.models.meter import Meter
from tests.knowledge.fakes import EMBEDDER, embedding
from tests.support.gateway import KEY, error, gateway, in_turn

pytestmark = pytest.mark.anyio


async def embed(server, texts, model=EMBEDDER, **settings):
    async with gateway(server, **settings) as models:
        return await Meter(models, "test").embed(texts, model)


async def test_an_embedding_is_billed_journalled_and_replayed(server):
    calls, texts = CallLog(Database(None)), ["red fox", "blue whale"]
    vectors = await embed(server, texts, calls=calls, api_key=KEY)
    assert vectors == list(map(embedding, texts))
    assert await embed(None, texts, calls=calls, replay=True) == vectors
    assert calls.totals()["embedding"].tokens == 7
    assert [call.headers["authorization"] for call in server.calls] == [f"Bearer {KEY}"]


async def test_the_budget_holds(server):
    with pytest.raises(BudgetExhausted, match="embedding call"):
        await embed(server, ["word " * 100], tokens=100)
    assert server.calls == []


async def test_its_own_endpoint_gets_no_shared_key_and_is_waited_for(endpoint):
    own = endpoint(in_turn(error(503, "busy"), {"data": [{"embedding": [3, 4]}]}))
    [vector] = await embed(None, ["fox"], api_key=KEY, embedding_base_url=own.url)
    assert matrix([vector.data])[0] == pytest.approx([0.6, 0.8])
    assert KEY not in str(own.calls)


@pytest.mark.parametrize("data", [None, [], [{"embedding": [0, 0]}], [{"embedding": "AAAA"}], [1]])
async def test_a_reply_without_a_vector_is_an_error(endpoint, data):
    with pytest.raises(RunInterrupted, match="does not hold 1 vector"):
        await embed(endpoint(lambda call: {"data": data}), ["fox"], outage_timeout=0.05)


async def test_minilm_finds_meaning_and_cannot_tell_opposites():
    pytest.importorskip("onnxruntime")
    up, down = (f"Sort the list of numbers in {way}scending order" for way in ("a", "de"))
    texts = [up, down, "Arrange values from small to large", "Bake the bread " * 500]
    vectors = matrix([vector.data for vector in await embed(None, texts, "local")])
    same, opposite, reworded, unrelated = vectors @ vectors[0]
    assert same == pytest.approx(1, abs=1e-5)
    assert opposite > 0.85 > reworded > unrelated + 0.2
