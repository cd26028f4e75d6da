import pytest

import baselines
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from loaders.runtimes.generated import rules_for
from loaders.runtimes.sanitize import MAX_TESTS, sanitize, sanitize_tests

RULES = rules_for(TaskLimits())
SEED = '''"""A seed."""
from protocols import BaseTDGCompiler


def send(seed, text):
    return seed._call_llm([{"role": "user", "content": text}])


class Tested(BaseTDGCompiler):
    def compile_tests(self, context, query):
        return self._extract_code(self._ask(query))

    def generate_answer(self, context, query, messages_raw=None):
        return self._ask(context)

    def _ask(self, text):
        return send(self, text)
'''


def validate(source):
    return contract_for(source, TaskLimits()).validate(source)


def test_the_model_may_be_called_through_helpers():
    assert validate(SEED).rejection is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("self._ask(query)", "query", "`compile_tests` never calls the model"),
        ("self._ask(context)", "'_call_llm'", "`generate_answer` never calls the model"),
        ("send(self, text)", "self._ask(text)", "`compile_tests` never calls the model"),
        ("self._extract_code", "self._tidy", "`self._tidy` does not exist"),
        ("_extract_code(self._ask(query))", "extract_code(query)", "never calls the model"),
    ],
)
def test_tdg_refuses(old, new, cause):
    source = SEED.replace(old, new)
    checked = validate(source)
    assert (checked.rejection.stage, checked.source) == ("contract", source)
    assert cause in checked.rejection.message


@pytest.mark.parametrize(
    ("right", "slip"),
    [
        ("self._extract_code", "self.extract_code"),
        ("self._ask(query)", "self.Ask(query)"),
        (", messages_raw=None", ""),
    ],
)
def test_tdg_mends_a_slip_without_a_model(right, slip):
    checked = validate(SEED.replace(right, slip))
    assert (checked.rejection, checked.source) == (None, SEED)


def test_tdg_adds_a_forgotten_import_only_if_it_is_allowed():
    checked = validate(SEED.replace("(context)", "(json.dumps(context))"))
    assert checked.rejection is None
    assert checked.source.startswith('"""A seed."""\nimport json\n')
    assert validate(SEED.replace("(context)", "(os.sep)")).rejection.stage == "lint"


@pytest.mark.parametrize(("name", "fact"), [("cas_seed", "FINAL_ANSWER"), ("tdg_seed", "test_*")])
def test_a_brief_describes_the_world_of_generated_code(name, fact):
    brief = contract_for(baselines.source(name), TaskLimits(sandbox_timeout=7)).brief()
    needed = [fact, "7 s a run", "_oracle(prompt, return_type)", "CONTEXT", "pydantic"]
    assert [fact for fact in needed if fact not in brief] == []


def test_a_fence_inside_valid_code_is_left_alone():
    source = 'TEXT = """\n```python\nx = 1\n```\n"""'
    assert sanitize(source, RULES).source == source


def test_an_import_of_the_oracle_is_removed_and_its_users_stay():
    test = "def test_a(answer): assert _oracle(answer, bool)"
    for clean in (sanitize, sanitize_tests):
        code = clean(f"from oracle import _oracle\n{test}", RULES)
        assert (code.source, code.fault) == (test, "")


def test_surplus_tests_are_dropped():
    code = sanitize_tests("".join(f"def test_{n}(a): pass\n" for n in range(MAX_TESTS + 2)), RULES)
    assert (len(code.tests), len(code.dropped)) == (MAX_TESTS, 2)


@pytest.mark.parametrize("reply", ["\0", "(" * 5000, "x = 1\n" * 50_000, "\ud800"], ids=len)
def test_a_reply_past_the_limits_is_a_fault(reply):
    assert sanitize(reply, RULES).fault.startswith("syntax")
    assert sanitize_tests(reply, RULES).fault.startswith("syntax")
