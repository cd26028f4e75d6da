from archive.events import Proposal, Started
from archive.history import History
from archive.journal import Journal
from evolver.runs.explain.edits import Edits
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from tests.support import world

SEED = world.source()


def _edits(*steps):
    """Each step is one ancestor's replacements."""
    journal, source, parents = Journal.in_memory(), SEED, ()
    facts = {"mode": "legacy", "suffix": ".py", "grader": "", "grader_reason": "", "bounded": True}
    seed = journal.database.put_text(SEED)
    journal.record(Started(seed=seed, splits={}, identity={}, components={}, **facts), 0)
    for number, step in enumerate(({}, *steps)):
        for old, new in step.items():
            assert old in source
            source = source.replace(old, new)
        sha = journal.database.put_text(source)
        step = {"number": number, "generation": number, "parents": parents, "champion": sha}
        journal.record(Proposal(fate="accepted", sha=sha, **step), 0)
        parents = (sha,)
    return Edits(History(journal), contract_for(SEED, TaskLimits(), None))


def test_two_ancestors_edits_of_one_line_stay_apart():
    edits = _edits({"{DIAL} ": "First {DIAL} "}, {"{query}": "{query} last"})
    first, last = edits.all
    assert (first.whole, last.whole) == (True, True)
    assert ("First" in first.without, " last" in first.without) == (False, True)
    assert edits.revert(edits.all) == SEED


def test_an_import_a_helper_and_their_use_are_one_edit():
    helper = "    def _tidy(self, text):\n        return re.sub(' +', ' ', text)\n\n    def verif"
    edits = _edits(
        {"from protocols": "import re\nfrom protocols"},
        {"    def verif": helper},
        {'"context": context': '"context": self._tidy(context)'},
        {"return True": "return bool(answer)"},
    )
    tidy, check = edits.all
    assert len(tidy.authors) == 3
    assert tidy.without == SEED.replace("return True", "return bool(answer)")
    assert not edits.overlap(tidy, check)


def test_an_edit_that_was_overwritten_is_still_reverted_to_the_seed():
    edits = _edits({"0000": "1111", "return True": "return bool(answer)"}, {"1111": "2222"})
    assert world.source("2222") in [edit.without for edit in edits.all]
    assert edits.revert(edits.all) == SEED
    one, other = (edit for edit in edits.all if "2222" not in edit.without)
    assert edits.overlap(one, other)


def test_an_edit_that_was_undone_is_not_listed():
    edits = _edits({"0000": "1111"}, {"return True": "return bool(answer)"}, {"1111": "0000"})
    assert [edit.without for edit in edits.all] == [SEED]
