import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import baselines
from loaders.chain import lint
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from protocols.text import extract_code
from tests.support import SHARED, needs_shared

SEED = """\
class Seed(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        return self._call_llm([{"role": "user", "content": query}])

    def verification(self, answer, context):
        return True
"""


def validate(source, **limits):
    return contract_for(source, TaskLimits(**limits)).validate(source)


def with_members(members):
    """The seed with more in its class, from line 10."""
    return SEED + textwrap.indent(members, "    ") + "\n"


@pytest.mark.parametrize(
    "source",
    [
        SEED,
        "from core.base_protocol import BaseProtocol\n" + SEED,
        "from protocols import BaseProtocol as B\n" + SEED.replace("BaseProtocol", "B"),
        "import protocols\n" + SEED.replace("BaseProtocol", "protocols.BaseProtocol"),
        SEED + "class Child(Seed):\n    context_char_limit = 500\nclass Other:\n    pass\n",
        SEED.replace("(BaseProtocol)", "") + "class Mixed(Seed, BaseProtocol):\n    pass\n",
        SEED.replace("\n", "\r\n"),
        with_members("def __init__(self, k=3):\n    super().__init__()\n    self._k = k"),
        with_members("@staticmethod\ndef perception(context, extra=None):\n    return {}"),
        with_members("def _a(self):\n    return self._b()\ndef _b(self):\n    return 1"),
        with_members("def f(self):\n    return hasattr(self, 'model') and self.model"),
        with_members("def f(self, options):\n    return self._call_llm(**options)"),
        with_members("class Inner(dict):\n    def run(self):\n        return self.keys()"),
    ],
)
def test_a_valid_seed_passes_unchanged(source):
    checked = validate(source)
    assert (checked.rejection, checked.source) == (None, source)


@pytest.mark.filterwarnings("ignore:::<candidate>")
def test_harmless_lint_is_mended_once():
    untidy = 'import json, re\nA = f"plain"  \nB = re.compile("\\d")\nC = A is "x"\nunused = 1\n'
    tidy = 'import re\nA = "plain"\nB = re.compile(r"\\d")\nC = A == "x"\nunused = 1\n'
    checked = validate("\ufeff" + untidy + SEED.rstrip())
    assert (checked.rejection, checked.source) == (None, tidy + SEED)
    assert validate(checked.source) == checked


@pytest.mark.parametrize(
    ("untidy", "mended"),
    [
        ('A = "😀é\u2028\f" + f"b"\r\nimport re\r\n', 'A = "😀é\u2028\f" + "b"\r\n'),
        ('A = """text  \n"""\n', 'A = """text  \n"""\n'),
        ("from re import A, I, M\nB = I\n", "from re import I\nB = I\n"),
        ("def f():\n import re\n import json\n", "def f():\n import re\n import json\n"),
        ("import re\n" * 150, "import re\n" * 149),
    ],
)
def test_mending_never_breaks_the_source(untidy, mended):
    checked = validate(untidy + SEED)
    assert (checked.rejection, checked.source) == (None, mended + SEED)


@pytest.mark.parametrize(
    ("source", "stage", "line", "remedy"),
    [
        (SEED.replace("return True", "return (True"), "syntax", 9, "never closed"),
        (f"```python\n{SEED}```", "syntax", 1, "fence"),
        (SEED + "return 1", "syntax", 10, "outside function"),
        (SEED + "try:\n    pass\nfinally:\n    break", "syntax", 13, "outside loop"),
        (SEED + "x = '\0'", "syntax", 10, "remove it"),
        (SEED + "x = '\ud800'", "syntax", 10, "remove it"),
        (SEED.replace("True", "verdict  # noqa"), "lint", 9, "`verdict`; define it"),
        ("import json\nimport math\n" + SEED + "re.compile('')", "lint", 12, "add `import re`"),
        (SEED + "'{a} {b}'.format(a=1)", "lint", 10, "match the fields"),
        ("import json\nimport os\n" + SEED, "security", 2, "`os` is not allowed"),
        ("", "contract", None, "derives from BaseProtocol"),
        (SEED.replace("BaseProtocol", "BaseProtocol, BaseTDGCompiler"), "contract", 1, "only"),
        (SEED.replace("verification", "check"), "contract", 1, "def verification(self, answer"),
        (SEED + "class Last(BaseProtocol):\n    pass", "contract", 10, "`Last` is incomplete"),
        (SEED.replace("answer, context", "answer"), "contract", 8, "wrong parameters"),
        (SEED.replace("answer, context", "a, c, *, k"), "contract", 8, "wrong parameters"),
        (with_members("def run(self):\n    pass"), "contract", 10, "`run`; delete"),
        (with_members("_call_llm = str"), "contract", 10, "`_call_llm`; delete"),
        (with_members("def f(self):\n    self._call_llm = str"), "contract", 11, "delete"),
        (with_members("def __init__(self, llm):\n    pass"), "contract", 10, "no arguments"),
        (
            "import dataclasses\n@dataclasses.dataclass\n" + with_members("votes: int"),
            *("contract", 12, "`votes` a default"),
        ),
        (SEED.replace("_call_llm", "call_llm"), "contract", 6, "use `self._call_llm`"),
        (SEED.replace("}])", "}], top_p=9)"), "contract", 6, "(messages, temperature=0.0"),
    ],
)
def test_a_rejection_gives_stage_line_and_remedy(source, stage, line, remedy):
    checked = validate(source)
    assert (checked.rejection.stage, checked.rejection.line) == (stage, line)
    assert remedy in checked.rejection.message
    assert checked.source == source


def test_an_unused_name_from_an_older_base_module_is_dropped():
    kept = "from core.base_protocol import BaseProtocol"
    checked = validate(f"{kept}, ProtocolResult\n{SEED}")
    assert (checked.rejection, checked.source) == (None, f"{kept}\n{SEED}")


def test_optional_imports_pass_only_on_request():
    source = "import numpy as np\nZERO = np.zeros(1)\n" + SEED
    assert validate(source).rejection.stage == "security"
    assert validate(source, imports=("numpy",)).rejection is None


def test_the_source_is_never_run():
    assert validate("raise ValueError('ran')\n" + SEED).rejection is None


def test_the_users_ruff_settings_do_not_count(tmp_path, monkeypatch):
    (tmp_path / "ruff.toml").write_text('builtins = ["verdict"]')
    monkeypatch.setenv("RUFF_OUTPUT_FILE", str(tmp_path / "report"))
    assert validate(SEED.replace("True", "verdict")).rejection.stage == "lint"
    assert [path.name for path in tmp_path.iterdir()] == ["ruff.toml"]


@pytest.mark.parametrize("script", [None, "exit 2", "echo no json >&2"])
def test_a_broken_ruff_is_not_the_candidates_fault(script, tmp_path, monkeypatch):
    ruff = tmp_path / "ruff"
    if script:
        ruff.write_text(f"#!/bin/sh\n{script}\n")
        ruff.chmod(0o755)
    monkeypatch.setattr(lint, "_ruff", lambda: str(ruff))
    with pytest.raises(lint.LinterFailed):
        validate(SEED)


def test_threads_get_their_own_results():
    sources = [baselines.source("react") + "\n" * n + "missing\n" for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        lines = [checked.rejection.line for checked in pool.map(validate, sources)]
    assert lines == [source.count("\n") for source in sources]


@needs_shared
def test_a_weak_architects_replies_are_all_refused():
    replies = [path.read_text() for path in (SHARED / "architect_replies").glob("*.txt")]
    assert replies
    for reply in replies:
        assert validate(reply).rejection
        assert validate(extract_code(reply)).rejection
