import evolver
from archive.lineage import dot, mermaid, tree
from tests.support import big_run

FAMILY = {"a": [], "b": ["a"], "c": ["a"], "d": ["b"], "e": ["b"], "f": ["c", "d"], "z": ["gone"]}


def test_the_trunk_runs_straight_and_the_rest_branch_off():
    drawn = [branch + sha for branch, sha in tree(FAMILY, trunk={"a", "c", "f"})]
    assert drawn == ["a", "├─b", "│ ├─d", "│ e", "c", "f", "z"]


def test_a_deep_line_stays_narrow():
    family = {"0": []}
    for n in range(1, 5000):
        family |= {str(n): [str(n - 1)], f"leaf {n}": [str(n - 1)]}
    drawn = list(tree(family))
    assert len(drawn) == len(family)
    assert max(len(branch) for branch, _ in drawn) == 2


def test_exports_hold_merges_and_keep_text_as_text():
    labels = {sha: [sha, 'x"]; <b>\\&#'] for sha in FAMILY}
    graph, chart = dot(FAMILY, labels), mermaid(FAMILY, labels)
    assert r'[label="a\nx\"]; <b>\\&amp;#"];' in graph
    assert '"d" -> "f" [style=dashed];' in graph
    assert 'c0["a<br>x#34;#93;#59; #60;b#62;#92;#38;#35;"]' in chart
    assert "c3 -.-> c5" in chart
    assert "gone" not in graph + chart


def test_the_command_draws_every_candidate_or_one_s_ancestors(command):
    with evolver.open_run(big_run.build("big", 100, promotions=0.1)) as run:
        merges, ancestors = [c for c in run.candidates() if c["parents"][1:]], run.lineage()
    drawn = command("archive", "lineage", "big").stdout
    assert len(drawn.splitlines()) == 101
    assert drawn.count("●") == len(ancestors)
    assert drawn.count("(merges ") == len(merges) > 0
    assert command("archive", "lineage", "big", "best", "--json").json == ancestors
    assert command("archive", "lineage", "big", "--format", "dot").stdout.count("label=") == 100
