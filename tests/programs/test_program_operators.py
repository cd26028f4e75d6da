import ast
import random

import numpy as np
import pytest

from evolver.architect.offline.edit import Material
from evolver.architect.offline.programs import formulas, numbers
from evolver.architect.offline.programs.generator import OPERATORS
from loaders.programs.regions import split

SOURCE = """\
import numpy as np

SCALE = 2.5 * 4


def f(x, y, label="é1"):
    # EVOLVE-BLOCK-START
    name = "é2" + label
    z = (x + 0.5) ** 2 / 3.0  # 7
    return (z - y
            * 1.5)
    # EVOLVE-BLOCK-END


def g(x):
    return x * 9.0
"""


def children(apply, source, count=25, python=True):
    mate, previous = source.replace("0.5", "0.7"), source.replace("1.5", "1.4")
    materials = (Material(source, random.Random(n), mate, [previous], python) for n in range(count))
    return {edit.source for material in materials if (edit := apply(material))} - {source}


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_children_keep_the_frozen_text_and_run_on_arrays(operator):
    made = children(operator.apply, SOURCE)
    assert made
    for child in made:
        assert split(child).frozen == split(SOURCE).frozen
        assert '"é2" + label' in child and "# 7" in child
        exec(child, names := {})
        with np.errstate(all="ignore"):
            names["f"](np.arange(1.0, 4.0), np.arange(2.0, 5.0))


def test_a_formula_inside_another_expression_stays_one_operand():
    source = "def f(a, b):\n    x = a * b % 7\n"
    for child in children(formulas.add_term, source):
        assert isinstance(ast.parse(child).body[0].body[0].value.op, ast.Mod)


def test_numbers_in_another_language_keep_their_type():
    source = 'int x1 = 0x10; // 5\nputs("6"); float k = 0.5f; int n = 8;\n'
    made = children(numbers.nudge_number, source, python=False)
    assert all(child.startswith('int x1 = 0x10; // 5\nputs("6"); float k = ') for child in made)
    assert len({int(child.split("n = ")[1][:-2]) for child in made}) > 1
    assert any("0.5f" not in child for child in made)
    assert not children(formulas.add_term, source, python=False)
