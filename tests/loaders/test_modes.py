import json
import pickle

import pytest

import baselines
from loaders.contract import Outcome, TaskLimits
from loaders.imports import STANDARD_IMPORTS
from loaders.modes import contract_for

NAIVE = baselines.source("naive")
CONTRACT = contract_for(NAIVE, TaskLimits())


@pytest.mark.parametrize("source", [NAIVE, "def (", "x = 1"])
def test_the_mode_is_legacy_unless_the_class_says_otherwise(source):
    assert contract_for(source, TaskLimits()).name == "legacy"


def test_a_mode_that_contradicts_the_class_is_a_rejection():
    source = NAIVE.replace("BaseProtocol", "BaseCaSCompiler")
    rejection = contract_for(source, TaskLimits(), "legacy").validate(source).rejection
    assert rejection.stage == "contract"
    assert "derives from BaseCaSCompiler" in rejection.message


def test_an_unknown_mode_or_import_is_named():
    with pytest.raises(ValueError, match="'legcy'; choose from legacy"):
        contract_for(NAIVE, TaskLimits(), "legcy")
    with pytest.raises(ValueError, match="cannot import 'os'"):
        contract_for(NAIVE, TaskLimits(imports=("os",)))


def test_a_contract_travels_and_its_identity_follows_its_limits():
    assert pickle.loads(pickle.dumps(CONTRACT)) == CONTRACT
    limits = [TaskLimits(), TaskLimits(model_calls=3), TaskLimits(imports=("numpy",))]
    assert len({json.dumps(contract_for(NAIVE, each).identity) for each in limits}) == 3


def test_legacy_fitness_is_the_score():
    assert CONTRACT.assess(Outcome(status="answered"), 0.5) == {"fitness": 0.5}


def test_the_brief_states_the_rules_in_force_and_is_no_candidate():
    brief = contract_for(NAIVE, TaskLimits(model_calls=7, imports=("numpy",))).brief()
    needed = ["cognition(self, query, perceived_info)", "retry_feedback", "7 model calls", "numpy"]
    assert [fact for fact in (*needed, *STANDARD_IMPORTS) if fact not in brief] == []
    assert "numpy" not in CONTRACT.brief()
    assert "(BaseProtocol)" not in brief


@pytest.mark.parametrize(
    ("old", "new", "duplicate"),
    [
        ("    def cognition", "    # think\n\n    def cognition", True),
        ("    ", "\t", True),
        ('"user"', "('us'\n'er')", True),
        ("One call", "A single call", True),
        ("\n", "\r\n", True),
        ("0.0", "0.5", False),
        ("{context}", "{context} ", False),
        ('"user"', '"user # note"', False),
    ],
)
def test_only_a_change_of_code_makes_a_new_fingerprint(old, new, duplicate):
    child = NAIVE.replace(old, new)
    assert child != NAIVE
    assert (CONTRACT.fingerprint(child) == CONTRACT.fingerprint(NAIVE)) is duplicate


def test_a_docstring_that_is_read_counts():
    source = NAIVE.replace("{query}", "{query}{__doc__}")
    assert CONTRACT.fingerprint(source) != CONTRACT.fingerprint(source.replace("One", "A"))
