import ast

import pytest

from loaders.chain.lint import check_lint
from loaders.chain.rules import Rules
from loaders.chain.security import check_policy, check_security, security_faults
from loaders.imports import STANDARD_IMPORTS
from sandbox.restricted import compile_source

RULES = Rules(imports=(*STANDARD_IMPORTS, "numpy", "protocols"))

ORDINARY = [
    "from __future__ import annotations\nx: int = 1",
    f"import {', '.join(STANDARD_IMPORTS)}",
    "from collections.abc import Mapping\nimport collections\nx = collections.abc.Mapping",
    "from dataclasses import dataclass\n@dataclass\nclass A:\n n: int = 0\n"
    " def __post_init__(self): self.n += 1\nA()",
    "import enum\nclass A(enum.Enum):\n B = enum.auto()\nx = A.B.name",
    "class A(Exception):\n def __init__(self): super().__init__('a')\nA()",
    "class A:\n __slots__ = ('_n',)\n def __len__(self): return 0\nlen(A())",
    "class A:\n def __own(self): return 1\n def f(self): return self.__own()\nA().f()",
    "x = type(1).__name__, getattr('', 'lower'), hasattr('', '_private')",
    "x = ''.__class__.__name__",
    "d = {'k': 1}\nd['k'] += 1\ndel d['k']",
    "match [1, {'a': 2}]:\n case [int(a), {'a': b, **rest}, *more]: x = f'{a:>{b}}'",
    "def f():\n n = 0\n def g():\n  nonlocal n\n  n += 1\n  yield n\n return list(g())\nf()",
    "import re\nx = re.compile('a')",
    "from re import compile\nx = compile('a')",
    "def f(input, dir):\n vars = [input]\n return lambda: (vars, dir)\nf(1, 2)()",
    "import collections\nx = collections.namedtuple('P', 'a')(1)._replace(a=2)",
    "import functools\n@functools.lru_cache\ndef f(a): return a\nf(1)",
    "x = '{0.real} {a[0]}'.format(1, a=[1]), 'while import os __class__'",
    "if __name__ == '__main__':\n print('hello')",
]

UNSAFE = [
    ("import os", "`os`"),
    ("def f():\n from os.path import join", "`os.path`"),
    ("from . import x", "`.`"),
    ("from re import *", "`import *`"),
    ("from protocols import base; base.attach", "offers only"),
    ("from protocols.base import attach", "`protocols.base`"),
    ("eval('1')", "`eval`"),
    ("run = exec", "`exec`"),
    ("def f(open): pass\ndef g(): open('a')", "`open`"),
    ("class A:\n def eval(self): eval('1')", "`eval`"),
    ("__import__('os')", "import statement"),
    ("__builtins__", "reserved"),
    ("().__class__", "`__class__`"),
    ("().__class__.__base__.__name__", "`__class__`"),
    ("x = f'{f.__globals__}'", "`__globals__`"),
    ("getattr(f, '__globals__')", "`__globals__`"),
    ("f.__name__ = 'g'", "`__name__`"),
    ("'{0.__class__}'.format(1)", "`__class__`"),
    ("match 1:\n case object(__class__=c): pass", "`__class__`"),
    ("class A:\n __match_args__ = ('__class__',)", "reserved"),
    ("class A:\n def __del__(self): pass", "reserved"),
    ("class A(metaclass=type): pass", "metaclass"),
    ("(x for x in ()).gi_frame", "`gi_frame`"),
    ("import random\nrandom._os", "private"),
    ("import random as r\ngetattr(r, '_os')", "private"),
    ("from random import _os", "private"),
    ("import typing\ntyping.sys.modules", "module `sys`"),
    ("from dataclasses import inspect", "module `inspect`"),
    ("import json\njson.decoder.re.copyreg", "module `copyreg`"),
    ("from operator import attrgetter as get", "lambda"),
    ("import typing\ntyping.operator.attrgetter", "lambda"),
    ("import string\nstring.Formatter()", "f-string"),
    ("import typing\ntyping.get_type_hints", "get_type_hints"),
    ("import numpy as np\nnp.load('a')", "no files"),
    ("while True: pass", "range(limit)"),
    ("async def f(): pass", "plain `def`"),
]


@pytest.mark.parametrize("source", ORDINARY)
def test_ordinary_python_passes(source):
    assert check_security(ast.parse(source), RULES) is None
    assert compile_source(source)


@pytest.mark.parametrize(("source", "named"), UNSAFE)
def test_unsafe_code_is_refused_by_name(source, named):
    rejection = check_security(ast.parse(source), RULES)
    assert (rejection.stage, rejection.line) == ("security", source.count("\n") + 1)
    assert named in rejection.message


def test_the_sandboxs_policy_has_the_last_word():
    assert check_policy("x = 1\nx.__globals__").line == 2


def test_the_first_fault_in_the_file_is_reported():
    assert check_security(ast.parse("def f():\n  eval('1')\nimport os"), RULES).line == 2


def test_functions_can_be_judged_one_by_one():
    module = ast.parse("import random as r\ndef safe(): r.random()\ndef unsafe(): r._os")
    verdicts = [security_faults(part, RULES, within=module) for part in module.body]
    assert [[fault.line for fault in faults] for faults in verdicts] == [[], [], [3]]


def test_rules_loosen_the_stages():
    source = "import json\nwhile _oracle('again?', bool): pass  "
    loose = Rules(allow_while=True, predefined=("_oracle",), fix=False)
    assert check_security(ast.parse(source), loose) is None
    assert (check_lint(source, loose).rejection, check_lint(source, loose).source) == (None, source)
    assert check_lint(source, Rules(fix=False)).rejection.line == 2
