"""What was released keeps working. `surface.txt` may gain lines, and never lose one."""

import pytest

from tests.promises import surface


def test_nothing_public_is_lost_and_nothing_is_added_unnoticed():
    pinned, present = surface.pinned(), surface.present()
    assert not surface.lost(pinned, present), "released, and gone or changed"
    added = sorted(set(present) - set(pinned))
    assert not added, "new: pin it with `python -m tests.promises.surface`"


@pytest.mark.parametrize(
    ("now", "kept"),
    [
        ("f(a, b=1, *, c, d=<factory>)", True),
        ("f(a, b=1, e=None, *, c, d=<factory>)", True),
        ("f(a, b=1, *, e=(1, 2), d=<factory>, c, **more)", True),
        ("f(a, b=1, *more, c, d=<factory>)", True),
        ("f(a, *, c, d=<factory>)", False),
        ("f(a, b=1, *, c)", False),
        ("f(x, b=1, *, c, d=<factory>)", False),
        ("f(a, e=None, b=1, *, c, d=<factory>)", False),
        ("f(a, b, *, c, d=<factory>)", False),
        ("f(a, b=2, *, c, d=<factory>)", False),
        ("f(a, *, b=1, c, d=<factory>)", False),
        ("f(a, /, b=1, *, c, d=<factory>)", False),
        ("f(a, b=1, *, c, d=<factory>, e)", False),
        ("g(a, b=1, *, c, d=<factory>)", False),
        ("f", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(now, kept):
    pinned = ["f(a, b=1, *, c, d=<factory>)"]
    assert surface.lost(pinned, [now]) == ([] if kept else pinned)
