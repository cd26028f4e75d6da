import libcst
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.chain import syntax
from loaders.chain.lint import check_lint
from loaders.chain.rules import Rules
from loaders.chain.security import check_policy
from loaders.contract import Rejection

# Each builds source that nests about `n` deep, with the largest `n` that must pass.
SHAPES = {
    "brackets": (lambda n: "(" * n + "1" + ")" * n, 20),
    "closers in strings": (lambda n: '(")",' * n + "1" + ")" * n, 20),
    "closers in comments": (lambda n: "( # )\n" * n + "1" + ")" * n, 20),
    "f-string": (lambda n: 'f"{' + "(" * n + "1" + ")" * n + '}"', 19),
    "adjacent strings": (lambda n: "(" + '"a" #\n' * n + ")", 200),
    "sum": (lambda n: "1" + "+1" * n, 95),
    "signs": (lambda n: "-" * n + "1", 95),
    "or": (lambda n: "1" + " or 1" * n, 95),
    "attributes": (lambda n: "str" + ".a" * n, 95),
    "dotted import": (lambda n: "import a" + ".a" * n, 95),
    "lambdas": (lambda n: "lambda:" * n + "1", 95),
    "elif": (lambda n: "if 1:1\n" + "elif 1:1\n" * n, 95),
    "comprehension": (lambda n: "[1" + " for a in ''" * n + "]", 90),
    "imports": (lambda n: "import re\n" * n, 200),
    "fields": (lambda n: "f'" + "{1}" * n + "'", 2000),
    "integer": (lambda n: "0x" + "f" * n, 2500),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("excess", [15, 5000])
def test_deep_source_is_refused(shape, excess):
    build, most = SHAPES[shape]
    assert isinstance(syntax.parse(build(most + excess)), Rejection)


@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_within_the_limits_suits_every_parser(shape):
    build, most = SHAPES[shape]
    source = build(most)
    assert not isinstance(syntax.parse(source), Rejection)
    assert check_lint(source, Rules(fix=False)).rejection is None
    assert check_policy(source) is None
    assert libcst.parse_module(source).visit(libcst.CSTTransformer()).code == source


@pytest.mark.parametrize("source", ["#" * 100_001, "{" * 21 + ":", '"a" ' * 201])
def test_size_and_brackets_are_refused_before_parsing(source, monkeypatch):
    monkeypatch.setattr(syntax, "ast", None)
    assert syntax.parse(source).stage == "syntax"


def test_brackets_in_plain_text_do_not_count():
    source = f"a = '{'(' * 99}'  # {'[' * 99}\nb = '''\n'{'{' * 99}'''"
    assert not isinstance(syntax.parse(source), Rejection)


def test_nested_finally_blocks_do_not_explode():
    source = "1"
    for _ in range(18):
        source = "try:\n for a in b:\n  return\n return\nfinally:\n " + source.replace("\n", "\n ")
    assert not isinstance(syntax.parse("def f():\n " + source.replace("\n", "\n ")), Rejection)


@given(st.lists(st.sampled_from([*"()[]{}'\"\\#\n\r\t\f :,=.fé1", "'''", "if", "lambda"])))
def test_any_text_gives_a_tree_or_a_syntax_rejection(pieces):
    parsed = syntax.parse("".join(pieces))
    assert not isinstance(parsed, Rejection) or parsed.stage == "syntax"
