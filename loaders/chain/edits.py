"""Edits of source that has passed the syntax stage. Import this late: libcst loads slowly."""

from collections.abc import Collection, Mapping

import libcst as cst
from libcst import matchers as m
from libcst.helpers import get_full_name_for_node

# What libcst raises on the few odd spellings that Python accepts and it does not.
UNREADABLE = (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError)


def prune(
    source: str, *, drop: Collection[int], unwrap: Collection[int], modules: Collection[str]
) -> str:
    """Drop top-level statements, or put an `if`'s body in its place, by their index in `ast`.

    `modules` are taken out of the top-level `import a, b` statements that remain.
    """
    module = cst.parse_module(source)
    body: list[cst.BaseStatement] = []
    index = 0
    for line in module.body:
        if isinstance(line, cst.SimpleStatementLine):
            kept = [part for n, part in enumerate(line.body, index) if n not in drop]
            if kept:
                body.append(line.with_changes(body=[_without(part, modules) for part in kept]))
            index += len(line.body)
            continue
        if index in unwrap and isinstance(line, cst.If):
            if isinstance(line.body, cst.SimpleStatementSuite):
                body.append(cst.SimpleStatementLine(line.body.body))
            else:
                body += cst.ensure_type(line.body, cst.IndentedBlock).body
        elif index not in drop:
            body.append(line)
        index += 1
    return module.with_changes(body=body).code.strip()


def _without(part: cst.BaseSmallStatement, modules: Collection[str]) -> cst.BaseSmallStatement:
    if isinstance(part, cst.Import):
        kept = [alias for alias in part.names if get_full_name_for_node(alias.name) not in modules]
        part = cst.Import([alias.with_changes(comma=cst.MaybeSentinel.DEFAULT) for alias in kept])
    return part.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)


def mend(
    source: str, *, renames: Mapping[str, str], parameters: Mapping[int, str], imports: list[str]
) -> str:
    """Rename `self.` attributes, add imports, and give functions one more optional parameter.

    `parameters` names that parameter by the line of the function's `def`.
    """
    module = cst.MetadataWrapper(cst.parse_module(source)).visit(_Mender(renames, parameters))
    opening = m.SimpleStatementLine(
        [m.Expr(m.SimpleString()) | m.ImportFrom(module=m.Name("__future__"))]
    )
    at = next((n for n, line in enumerate(module.body) if not m.matches(line, opening)), 0)
    added = [cst.parse_statement(f"import {name}") for name in imports]
    return module.with_changes(body=[*module.body[:at], *added, *module.body[at:]]).code


class _Mender(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (cst.metadata.PositionProvider,)

    def __init__(self, renames: Mapping[str, str], parameters: Mapping[int, str]) -> None:
        self._renames = renames
        self._parameters = parameters

    def leave_Attribute(self, original: cst.Attribute, updated: cst.Attribute) -> cst.Attribute:
        name = self._renames.get(updated.attr.value)
        if name and m.matches(updated.value, m.Name("self")):
            return updated.with_changes(attr=cst.Name(name))
        return updated

    def leave_FunctionDef(
        self, original: cst.FunctionDef, updated: cst.FunctionDef
    ) -> cst.FunctionDef:
        line = self.get_metadata(cst.metadata.PositionProvider, original.name).start.line
        if line not in self._parameters:
            return updated
        equal = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
        added = cst.Param(cst.Name(self._parameters[line]), equal=equal, default=cst.Name("None"))
        return updated.with_deep_changes(updated.params, params=[*updated.params.params, added])
