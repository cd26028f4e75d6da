"""The far side of `algebra`: a pair of formulas on each line in, True or False on each line out."""

import cmath
import json
import logging
import resource
import signal
import sys
from dataclasses import replace
from typing import Any

_MEMORY_BYTES = 2 * 2**30


def main() -> None:
    logging.disable()
    replies, sys.stdout = sys.stdout, sys.stderr  # the parser prints its complaints
    try:
        from math_verify import LatexExtractionConfig, parse, verify
    except Exception as error:
        print(repr(error), file=replies, flush=True)
        return
    if resource.getrlimit(resource.RLIMIT_AS)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    config = LatexExtractionConfig(boxed_match_priority=0)
    # It would take the h of `\pi r^2 h` for hours, and drop it.
    config = replace(config, normalization_config=replace(config.normalization_config, units=False))
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        *formulas, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)  # with no handler, it ends the process
        # Only the whole formula: left to search, the parser settles for a part that it can read.
        expected, given = (
            parse(
                f"\\boxed{{{formula}}}",
                [config],
                fallback_mode="no_fallback",
                extraction_mode="first_match",
                parsing_timeout=0,
            )
            for formula in formulas
        )
        equal = verify(expected, given, timeout_seconds=None) and _are_close(*expected, *given)
        print(equal, file=replies, flush=True)


def _are_close(expected: Any, given: Any) -> bool:
    """math-verify rounds to six places, which makes all small numbers equal."""
    try:
        one, other = complex(expected), complex(given)
    except Exception:  # they are not both numbers
        return True
    return cmath.isclose(one, other, rel_tol=1e-5)


if __name__ == "__main__":
    main()
