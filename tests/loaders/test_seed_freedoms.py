import pytest

from loaders.contract import TaskLimits
from loaders.imports import SEED_IMPORTS
from loaders.modes import contract_for
from tests.support.modes import play

pytestmark = pytest.mark.anyio

SEED = """\
class Own(BaseProtocol):
    def perception(self, context):
        return {{}}

    def verification(self, answer, context):
        return True

    def cognition(self, query, perceived_info):
        return {answer}
"""
USES = {
    "base64": ("base64.b64decode('aGk=').decode()", "hi"),
    "bisect": ("bisect.bisect([1, 3], 2)", "1"),
    "calendar": ("calendar.month_name[2]", "February"),
    "contextlib": ("contextlib.nullcontext(4).enter_result", "4"),
    "csv": ("next(csv.reader(['a,\"b,c\"']))[1]", "b,c"),
    "hashlib": ("hashlib.sha256(b'').hexdigest()[:4]", "e3b0"),
    "html": ("html.unescape('&lt;') + html.parser.HTMLParser().rawdata", "<"),
    "unicodedata": ("unicodedata.normalize('NFKC', '４')", "4"),
}


async def test_a_seed_may_define_the_text_helpers_with_its_own_parameters(sandbox):
    source = SEED.format(answer="self._extract_code(self._prepare_prompt_text(query), 'a', 'b')")
    source += (
        "\n    def _extract_code(self, text, start, end):\n        return start + text + end\n"
    )
    source += "\n    @staticmethod\n    def _prepare_prompt_text(text):\n        return text[:5]\n"
    assert contract_for(source, TaskLimits()).validate(source).rejection is None
    assert (await play(sandbox, source))[0].answer == "aWhereb"


async def test_the_further_modules_work_in_the_sandbox(sandbox):
    calls, results = zip(*(USES[name] for name in SEED_IMPORTS), strict=True)
    source = f"import html.parser, {', '.join(SEED_IMPORTS)}\n"
    source += SEED.format(answer=f"'|'.join(map(str, [{', '.join(calls)}]))")
    assert contract_for(source, TaskLimits()).validate(source).rejection is None
    outcome, _ = await play(sandbox, source)
    assert outcome.answer == "|".join(results), outcome.detail


@pytest.mark.parametrize("use", ["contextlib.os", "calendar.sys", "contextlib.chdir"])
def test_they_open_no_other_module(use):
    source = f"import {use.partition('.')[0]}\n" + SEED.format(answer=use)
    assert contract_for(source, TaskLimits()).validate(source).rejection.stage == "security"
