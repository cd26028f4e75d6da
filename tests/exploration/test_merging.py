"""The merge phase."""

import random

from tests.support.endpoint import completion
from tests.support.lines import TASKS, child, scripted, search, solved


def test_the_bests_of_two_traces_are_joined_for_free_and_the_child_is_refined(endpoint):
    server = endpoint(scripted("abc", "ef", "", "abcefg"))
    run = search(server.url, 5, traces=2, merge_share=0.4)
    joined = run.view.proposals[4]
    assert run.parents(4) == ["abc", "ef"]
    assert (joined.generator, run.solves[joined.sha]) == ("tree merge", "abcef")
    assert (joined.cost.calls, joined.champion) == (0, joined.sha)
    assert run.parents(5) == ["abcef"]
    assert [proposal.trace for proposal in run.view.proposals[1:]] == [1, 2, 2, 0, 0]


def test_the_mate_that_solves_other_tasks_goes_before_one_that_scores_higher(endpoint):
    run = search(endpoint(scripted("abcde", "abcf", "gh")).url, 5, traces=3, merge_share=0.4)
    assert [run.parents(n) for n in (4, 5)] == [["abcde", "gh"], ["abcdegh", "abcf"]]


def test_the_merge_starts_from_the_nearest_common_ancestor(endpoint):
    url = endpoint(scripted("ab", "abcde", "", "afg")).url  # the second trace gives up b
    run = search(url, 5, checkpoint="back-jump", jump_window=1, merge_share=0.2, evaluator="sample")
    joined = run.view.proposals[5]
    assert run.solves[joined.notes["merge"]["base"]] == "ab"
    assert run.solves[joined.sha] == "acdefg"


def test_a_conflict_goes_to_the_architect_who_sees_both_parents(endpoint):
    server = endpoint(scripted(child("abc", "one"), child("ef", "other"), "abcef"))
    run = search(server.url, 3, traces=2, merge_share=0.34)
    assert solved(server.calls[2].text.partition("## The second parent")[2]) == "ef"
    assert (run.view.proposals[3].generator, run.parents(3)) == ("architect", ["abc", "ef"])
    assert run.solves[run.view.champion] == "abcef"


def test_a_pair_that_will_not_join_is_given_up(endpoint):
    url = endpoint(scripted(child("abc", "one"), child("ef", "other"))).url
    run = search(url, 8, traces=2, merge_share=0.75)
    assert [len(run.parents(n)) for n in range(1, 9)] == [1, 1, 2, 2, 2, 1, 1, 1]


def test_under_a_budget_the_phase_gets_its_share_and_no_merge_is_made_twice(endpoint):
    def respond(call):
        rng = random.Random(call.text)
        parent = solved(call.text.partition("## How it scores")[0])
        tasks = sorted({*parent, rng.choice(TASKS)} if len(parent) < 2 else parent)
        return completion(child("".join(tasks)), prompt_tokens=900, completion_tokens=100)

    flags = {"traces": 3, "lookahead": 6, "merge_share": 0.25, "architect_max_tokens": 100}
    run = search(endpoint(respond).url, None, budget_tokens=45_000, **flags)
    late = [proposal for proposal in run.view.proposals[1:] if proposal.trace == 0]
    assert 0.15 < sum(proposal.cost.tokens for proposal in late) / run.spent.tokens < 0.35
    assert run.spent.tokens <= 45_000
    merges = [proposal for proposal in late if proposal.generator == "tree merge"]
    assert merges
    assert all(proposal.champion == proposal.sha for proposal in merges)
