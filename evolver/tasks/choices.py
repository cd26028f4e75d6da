"""The options of a multiple-choice task, and which of them its gold answer means."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.values import as_text, folded, is_blank, unpacked

# The ways in which a gold answer can point at an option, the likeliest first.
_WAYS = ("label", "letter", "text", "from 0", "from 1")
_BARE = re.compile(r"(?:(?:option|choice)[\s_]*)?[(\[]?(\w{1,4})(?:[)\].]|\.0+)?")
_PREFIX = re.compile(r"\(?([A-Za-z])[).:]\s*(?=\S)")
_BETWEEN = re.compile(r"\s*(?:[,;|&、，]\s*(?:and\b)?|\band\b|\s)\s*")


@dataclass(frozen=True)
class Choices:
    texts: tuple[str, ...]  # as the file has them: a blank one keeps its place
    labels: tuple[str, ...] = ()  # the file's own, if it has any
    numeric: bool = False  # the options are numbers, so a number may be an option itself

    @property
    def letters(self) -> dict[int, str]:
        """By place, for the options that are shown."""
        places = (place for place, text in enumerate(self.texts) if text)
        return dict(zip(places, ascii_uppercase, strict=False))

    def after(self, query: str) -> str:
        lines = [f"({letter}) {self.texts[place]}" for place, letter in self.letters.items()]
        return "\n".join([query, "Options:", *lines])

    def pointed_at(self, gold: Any) -> dict[str, int]:
        """The place that `gold` means, for each way in which it can be read."""
        if not isinstance(gold, str | int | float) or is_blank(gold):
            return {}
        text = as_text(gold, "an answer").strip()
        if isinstance(gold, bool) and text not in map(folded, self.texts):
            text = "yes" if gold else "no"
        mark = found[1] if (found := _BARE.fullmatch(folded(text))) else folded(text)
        if (found := _PREFIX.match(text)) and text[found.end() :] in self.texts:
            mark = found[1].casefold()
        count = len(self.texts)
        ways = {
            "label": (mark, list(map(folded, self.labels))),
            "from 0": (mark, [str(n) for n in range(count)]),
            "from 1": (mark, [str(n + 1) for n in range(count)]),
        }
        if not any(label.isalpha() for label in self.labels):
            ways["letter"] = (mark, list(ascii_uppercase[:count].lower()))
        if type(gold) is not int or self.numeric:
            spelt = str if text in self.texts else folded  # "Co" and "CO" may both be options
            ways["text"] = (spelt(text), list(map(spelt, self.texts)))
        return {way: names.index(name) for way, (name, names) in ways.items() if name in names}

    def picks(self, gold: Any) -> list[Any]:
        """A gold answer as a list, with one item for each option that it names."""
        if self.pointed_at(gold):
            return [gold]
        gold = unpacked(gold)
        if isinstance(gold, Mapping) and _is_mask(list(gold.values()), len(self.texts), True):
            return [str(text) for text, right in gold.items() if right]
        if isinstance(gold, Mapping):
            gold = gold.get("text", gold)
        if isinstance(gold, list | tuple):
            if _is_mask(gold, len(self.texts), False):
                return [text for text, right in zip(self.texts, gold, strict=True) if right]
            return list(gold)
        if isinstance(gold, str):
            text = gold.strip()
            marks = list(text) if text.isalpha() and text.isupper() else _BETWEEN.split(text)
            # "C, A, B" puts the options in order, and does not pick them.
            if marks == sorted(set(marks)) and all(map(self.pointed_at, marks)):
                return marks
        return [gold]


def parse_choices(value: Any, labels: Sequence[str] = ()) -> Choices:
    """From a list, an object by label, a list of labelled objects, or two lists side by side."""
    given = value = unpacked(value)
    if isinstance(value, Mapping):
        lowered = {str(key).lower(): item for key, item in value.items()}
        if "text" in lowered:
            value, labels = lowered["text"], lowered.get("label", ())
        elif _is_mask(list(value.values()), len(value), True) and max(map(len, lowered)) > 1:
            value = list(value)  # each option with its score
        else:
            value, labels = list(value.values()), list(value)
    items = list(value) if isinstance(value, list | tuple) else [value]
    if all(isinstance(item, Mapping) for item in items):
        labels = [_under(item, "label", "") for item in items]
    texts = [as_text(_under(item, "text", item), "a choice").strip() for item in items]
    if not 2 <= sum(map(bool, texts)) <= len(ascii_uppercase):
        raise BadInput(f"choices must be a list of 2 to 26 texts, not {given!r:.60}")
    prefixes = [_PREFIX.match(text) for text in texts]
    if "".join(p[1].upper() if p else "?" for p in prefixes) == ascii_uppercase[: len(texts)]:
        texts = [_PREFIX.sub("", text, count=1) for text in texts]
    own = [as_text(n, "a label").strip() for n in labels] if type(labels) in (list, tuple) else []
    usable = len(set(filter(None, own))) == len(own) == len(texts)
    return Choices(tuple(texts), tuple(own) if usable else (), any(type(i) is int for i in items))


class Convention:
    """How a file's gold answers point at options: the way that fits most of them comes first.

    So "B" is a letter, unless the file's other answers are the options' texts.
    """

    def __init__(self, examples: Iterable[tuple[Choices, Any]], any_of: bool = False) -> None:
        self._any_of = any_of
        fits: Counter[str] = Counter()
        numbers = set()
        for choices, gold in examples:
            for pick in choices.picks(gold):
                ways = choices.pointed_at(pick)
                fits.update(list(ways))
                numbers |= {ways["from 1"]} if "from 1" in ways else set()
        # A single number past the end is more likely a slip than a way of counting.
        self.counts_from_one = fits["from 1"] > fits["from 0"] and len(numbers) > 1
        unused = "from 0" if self.counts_from_one else "from 1"
        self._ways = sorted((way for way in _WAYS if way != unused), key=lambda way: -fits[way])
        self.used: set[str] = set()  # the ways, and "several"
        self.unplaced = 0  # gold answers that are none of their options

    def answers(self, choices: Choices, gold: Any) -> Any:
        """The gold as lettered options, or as it came if it points at none."""
        picks = choices.picks(gold)
        letters = [self._letter(choices, pick) for pick in picks]
        if not letters or not all(letters):
            self.unplaced += not is_blank(gold)
            return gold
        if len(set(letters)) == 1:
            as_typed = re.fullmatch(rf"\s*\(?{letters[0]}\)?\s*", str(picks[0]), re.IGNORECASE)
            return picks[0] if as_typed and picks[0] not in choices.texts else f"({letters[0]})"
        shown = [f"({letter})" for letter in sorted(set(letters))]
        if self._any_of:
            return shown
        self.used.add("several")
        return ", ".join(shown)

    def _letter(self, choices: Choices, pick: Any) -> str:
        places = choices.pointed_at(pick)
        ways = self._ways
        counted = next(way for way in ways if way.startswith("from"))
        if "".join(choices.labels).isdecimal() and ways.index("label") < ways.index(counted):
            ways = [way for way in ways if way != counted]
        way = next((way for way in ways if way in places), None)
        if way is None:
            if re.fullmatch(r"\(?(-?\d+|[A-Za-z])\)?", str(pick).strip()):
                known = ", ".join(choices.labels) or f"by letter, by text or {counted}"
                raise BadInput(
                    f"the answer {pick!s:.20} is not one of {len(choices.texts)} choices ({known})"
                )
            return ""
        if not choices.texts[places[way]]:
            raise BadInput(f"the answer {pick!s:.20} points at a blank choice")
        self.used.add(way)
        return choices.letters[places[way]]


def _under(item: Any, name: str, default: Any) -> Any:
    pairs = item.items() if isinstance(item, Mapping) else ()
    return next((value for key, value in pairs if str(key).lower() == name), default)


def _is_mask(values: Sequence[Any], options: int, keyed: bool) -> bool:
    """A flag for each option. Unless `keyed`, [0, 1] could as well be two indexes."""
    if len(values) != options or not all(type(v) in (bool, int, float) for v in values):
        return False
    is_plain = keyed or type(values[0]) is bool or len(set(values)) < len(values)
    return set(values) <= {0, 1} and any(values) and is_plain
