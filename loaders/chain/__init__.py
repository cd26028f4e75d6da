"""The validation chain: syntax, lint, security, contract. No stage runs the source.

Each stage is a module that can be used alone. All are safe to call from several threads.
"""

import ast
from collections.abc import Callable

from loaders.chain.lint import check_lint
from loaders.chain.rules import Rules
from loaders.chain.security import check_policy, check_security
from loaders.chain.syntax import parse
from loaders.contract import Checked, Rejection


def validate(
    source: str, rules: Rules, check_contract: Callable[[ast.Module], Rejection | None]
) -> Checked:
    """The mended source, or the source as it came with its first fault.

    Every stage judges what the author wrote, so a rejection's line is a line of that text.
    """
    text = source.removeprefix("\ufeff")
    tree = parse(text)
    if isinstance(tree, Rejection):
        return Checked(source, tree)
    linted = check_lint(text, rules)
    rejection = (
        linted.rejection
        or check_security(tree, rules)
        or check_policy(text)
        or check_contract(tree)
    )
    return Checked(source, rejection) if rejection else linted
