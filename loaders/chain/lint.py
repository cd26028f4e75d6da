"""The lint stage: one run of ruff mends what is harmless and finds what would fail at run time."""

import difflib
import functools
import json
import subprocess
from dataclasses import dataclass

from ruff import find_ruff_bin

from loaders.chain.rules import Rules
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


def check_lint(source: str, rules: Rules) -> Checked:
    """Lint `source`, which has passed the syntax stage."""
    mended, findings = _run_ruff(source, rules)
    fault = min((found for found in findings if found.code not in _MENDED), default=None)
    if fault is None:
        return Checked(mended)
    line = _line_before_mending(fault.line, source, mended)
    if fault.code not in _ADVICE:
        return Checked(source, Rejection("syntax", line, f"{fault.message}; write Python 3.11"))
    name = fault.message.removeprefix("Undefined name ").strip("`")
    advice = f"add `import {name}`" if name in rules.imports else _ADVICE[fault.code]
    return Checked(source, Rejection("lint", line, f"{fault.message}; {advice}"))


@functools.cache
def _ruff() -> str:
    return str(find_ruff_bin())


def _run_ruff(source: str, rules: Rules) -> tuple[str, list[_Finding]]:
    arguments = [
        *("check", "--isolated", "--no-cache", "--ignore-noqa", "--exit-zero"),
        *("--output-format=json", "--target-version=py311", "--stdin-filename=candidate.py"),
        *("--config", f"builtins={json.dumps(rules.predefined)}"),
        f"--select={','.join([*_ADVICE, *_MENDED])}",
        *(("--fix", f"--fixable={','.join(_MENDED)}") if rules.fix else ()),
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
    # When it mends its standard input, ruff prints the source and reports on standard error.
    mended, report = (done.stdout.decode(), done.stderr) if rules.fix else (source, done.stdout)
    complaint = " ".join(done.stderr.decode(errors="replace").split())[:300]
    if done.returncode:
        raise LinterFailed(f"ruff ended with status {done.returncode}: {complaint}")
    try:
        return mended, [
            _Finding(found["location"]["row"], found["code"] or "", found["message"])
            for found in json.loads(report)
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise LinterFailed(f"ruff's report cannot be read: {complaint}") from error


def _line_before_mending(line: int, source: str, mended: str) -> int:
    before, after = ([row.rstrip() for row in text.split("\n")] for text in (source, mended))
    for _, _, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if new_start < line <= new_end:
            return max(old_end - (new_end - line), 1)
    return line
