"""What makes a prompt, or an injected text, a valid candidate."""

from __future__ import annotations

import re
from dataclasses import dataclass

from evolver.grading.leaks import PromptLeaks
from evolver.problems.prompt import dolphin
from evolver.problems.prompt.regions import Regions
from evolver.settings.prompt import Target
from evolver.text.fences import fence
from evolver.text.sections import clip
from loaders.contract import Rejection

_VARIABLE = re.compile(r"\{\{ *[A-Za-z_][\w.]* *\}\}|\$?\{[A-Za-z_]\w*\}|\$[A-Za-z_]\w*")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_OPTION = re.compile(r"-\S")
_EXAMPLES = (
    "It may quote up to {} of them as worked examples, each word for word and with its answer. "
    "Those tasks then do not count in its score: an example must help with others."
)
_SHOWN_CHARS = 6000  # of the prompt that a text is injected into


@dataclass(frozen=True, kw_only=True)
class Pair:
    """A prompt and the text injected into it, as the user gave them. One is the seed."""

    target: Target
    prompt: str
    inject: str
    variable: str

    @property
    def seed(self) -> str:
        return self.prompt if self.target == "prompt" else self.inject

    def parts(self, candidate: str) -> tuple[str, str]:
        return (candidate, self.inject) if self.target == "prompt" else (self.prompt, candidate)

    def place(self) -> re.Pattern[str]:
        name = re.escape(self.variable)
        return re.compile(rf"\{{\{{ *{name} *\}}\}}|\$?\{{{name}\}}|\${name}\b")

    def joined(self, candidate: str) -> str:
        """The prompt with the injected text in its place, or else at its end."""
        prompt, inject = self.parts(candidate)
        patched, places = self.place().subn(lambda _: inject, prompt)
        return patched if places or not inject else f"{prompt.rstrip()}\n\n{inject}"


@dataclass(frozen=True, kw_only=True)
class Rules:
    pair: Pair
    suffix: str  # of the prompt's file
    regions: Regions
    leaks: PromptLeaks
    most_chars: int
    is_argument: bool  # of a command, which would read `--force` as an option

    def brief(self) -> str:
        what = f"A candidate is a prompt. {self.regions.rule()}"
        if self.pair.target == "inject":
            what = (
                f"A candidate is a text that is put into this fixed prompt, at "
                f"`{self.pair.variable}` or else at its end. Write only that text; the parent may "
                f"be empty.\n{fence(clip(self.pair.prompt, _SHOWN_CHARS))}"
            )
        kept = ", ".join(self._variables(self.pair.seed))
        rules = (
            what,
            f"It has at most {self.most_chars:,} characters, and no answer to any task shown"
            + (", with one exception." if self.leaks.most_quoted else "."),
            self.leaks.most_quoted and _EXAMPLES.format(self.leaks.most_quoted),
            kept and f"Keep these placeholders, which are filled in at run time: {kept}.",
            self.is_argument and "It must not begin with a dash.",
            self.suffix == dolphin.SUFFIX and dolphin.RULES,
        )
        return "\n".join(rule for rule in rules if rule)

    def fault(self, text: str) -> Rejection | None:
        return (
            self._form(text)
            or self._scope(text)
            or self.too_many_examples(text)
            or self._safety(text)
        )

    def too_many_examples(self, text: str) -> Rejection | None:
        if (count := len(self.leaks.quoted(text))) > (most := self.leaks.most_quoted):
            return Rejection("security", None, f"it quotes {count} tasks; the most is {most}")
        return None

    def _form(self, text: str) -> Rejection | None:
        if len(text) > self.most_chars:
            why = f"it has {len(text):,} characters; the most is {self.most_chars:,}"
            return Rejection("syntax", None, why)
        if found := _NOT_TEXT.search(text):
            line = text.count("\n", 0, found.start()) + 1
            return Rejection("syntax", line, f"remove the control character {found[0]!r}")
        if self.pair.target == "prompt" and not text.strip():
            return Rejection("syntax", None, "the prompt is empty")
        return None

    def _scope(self, text: str) -> Rejection | None:
        if line := self.regions.trespass(self.pair.seed, text):
            return Rejection("contract", line, f"frozen text has changed. {self.regions.rule()}")
        have = self._variables(text)
        if lost := [name for name in self._variables(self.pair.seed) if name not in have]:
            return Rejection("contract", None, f"put back the placeholder {', '.join(lost)}")
        return None

    def _safety(self, text: str) -> Rejection | None:
        if leaked := self.leaks.find(text):
            shown = ", ".join(repr(clip(answer, 80)) for answer in leaked[:5])
            why = f"it gives away expected answers ({shown}); state a general rule instead"
            return Rejection("security", None, why)
        if self.is_argument and _OPTION.match(text) and text != self.pair.seed:
            return Rejection("security", 1, "it begins like a command's option; begin with a word")
        if self.suffix == dolphin.SUFFIX:
            code = dolphin.new_code(*map(self.pair.joined, (self.pair.seed, text)))
            return Rejection("security", None, f"{code}. {dolphin.RULES}") if code else None
        return None

    @staticmethod
    def _variables(text: str) -> list[str]:
        return list(dict.fromkeys(_VARIABLE.findall(text)))
