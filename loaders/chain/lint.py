"""The lint stage: one run of ruff mends what is harmless and finds what would fail at run time."""

import functools
import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from loaders.chain.rules import Rules
from loaders.chain.syntax import parse
from loaders.contract import Checked, Rejection

_TIMEOUT_SECONDS = 60
# Unused imports, f-strings with no field, `is` with a literal, stray blanks and backslashes.
_MENDED = ("F401", "F541", "F632", "W291", "W292", "W293", "W605")
_PERCENT_FAULTS = ("F501", "F502", "F503", "F505", "F506", "F507", "F508", "F509")
_FORMAT_FAULTS = ("F521", "F524", "F525")
_ADVICE = {
    "F821": "define it or import it before it is used",
    "F823": "assign it first, or pass it in as an argument",
    **dict.fromkeys(_PERCENT_FAULTS, "make the values match the fields, and write % as %%"),
    **dict.fromkeys(_FORMAT_FAULTS, "make the values match the fields, and double literal braces"),
}


class LinterFailed(RuntimeError):
    """ruff did not do its job. This says nothing about the candidate."""


@dataclass(frozen=True, order=True)
class _Finding:
    line: int
    code: str
    message: str
    edits: list[tuple[int, int, str]]  # ruff's safe fix: start, end and new text, in order


def check_lint(source: str, rules: Rules) -> Checked:
    """Lint `source`, which has passed the syntax stage."""
    findings = _run_ruff(source, rules)
    fault = min((found for found in findings if found.code not in _MENDED), default=None)
    if fault is not None:
        return Checked(source, _explain(fault, rules))
    return Checked(_mend(source, findings) if rules.fix else source)


def _explain(fault: _Finding, rules: Rules) -> Rejection:
    if fault.code not in _ADVICE:
        return Rejection("syntax", fault.line, f"{fault.message}; write Python 3.11")
    name = fault.message.removeprefix("Undefined name ").strip("`")
    advice = f"add `import {name}`" if name in rules.imports else _ADVICE[fault.code]
    return Rejection("lint", fault.line, f"{fault.message}; {advice}")


def _mend(source: str, findings: list[_Finding]) -> str:
    """Apply the fixes in one pass. ruff's own --fix repeats, and on some input never settles."""
    pieces, done = [], 0
    for edits in sorted(found.edits for found in findings if found.edits):
        if edits[0][0] >= done:
            for start, end, text in edits:
                pieces += [source[done:start], text]
                done = end
    mended = "".join([*pieces, source[done:]])
    # Fixes that are each safe can together leave a block empty.
    return source if mended == source or isinstance(parse(mended), Rejection) else mended


@functools.cache
def _ruff() -> str:
    return str(find_ruff_bin())


def _run_ruff(source: str, rules: Rules) -> list[_Finding]:
    arguments = [
        *("check", "--isolated", "--no-cache", "--ignore-noqa", "--exit-zero"),
        *("--output-format=json", "--target-version=py311", "--stdin-filename=candidate.py"),
        *("--config", f"builtins={json.dumps(rules.predefined)}"),
        f"--select={','.join([*_ADVICE, *_MENDED])}",
        "-",
    ]
    try:
        done = subprocess.run(
            [_ruff(), *arguments],
            input=source.encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            env={},  # the user's RUFF_* variables would redirect its output
            cwd="/",
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LinterFailed(f"ruff could not be run: {error}") from error
    complaint = " ".join(done.stderr.decode(errors="replace").split())[:300]
    if done.returncode:
        raise LinterFailed(f"ruff ended with status {done.returncode}: {complaint}")
    try:
        return list(_read_report(json.loads(done.stdout), source))
    except (ValueError, LookupError, TypeError) as error:
        raise LinterFailed(f"ruff's report cannot be read: {complaint or error}") from error


def _read_report(report: Any, source: str) -> Iterator[_Finding]:
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", source))]

    def offset(place: dict[str, int]) -> int:
        return line_starts[place["row"] - 1] + place["column"] - 1

    for found in report:
        fix = found["fix"]
        edits = [
            (offset(edit["location"]), offset(edit["end_location"]), edit["content"])
            for edit in (fix["edits"] if fix and fix["applicability"] == "safe" else ())
        ]
        yield _Finding(found["location"]["row"], found["code"] or "", found["message"], edits)
