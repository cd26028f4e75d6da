"""The dossier as files. An agent's tools read them here, and an outside agent gets them on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from evolver.architect import cases, history, wording
from evolver.architect.dossier import Dossier
from evolver.text.forms import form_of
from evolver.text.sections import Quote, Section, render

LAYOUT = """\
history.md                   every attempt: its intent, and the tasks that it fixed and broke
tasks.md                     the training tasks (t1, t2, ...) with their expected answers
parent/                      the files of the parent
candidates/N/change.diff     what candidate #N changed in its own parent; #0 is the seed
candidates/N/files/          its files; but for #0, only those that differ from the seed's
candidates/N/results.tsv     its score on each task that it has run
candidates/N/traces.md       those trials, failures first: calls, replies, answer, feedback"""

_TEXT_CHARS = 6000  # of one text in a trace
_WITH_CAUSES = 100  # the latest attempts; the traces tell why an older one gave no answer


class Part(NamedTuple):
    """One file, or a folder of them, made only when it is read."""

    make: Callable[[], Mapping[str, str]]  # by path within the part; a file's is empty
    version: object = None  # while this is equal, so are the texts
    trials: int = 0  # that must be read from the journal to make it


class Files:
    def __init__(self, dossier: Dossier, parent: str) -> None:
        self._dossier = dossier
        self._parent = parent
        self._form = form_of(dossier.problem.contract.suffix)

    @cached_property
    def parts(self) -> dict[str, Part]:
        """By path, which for a folder ends in a slash. The likeliest to be wanted come first."""
        view = self._dossier.view
        parts = {
            "history.md": _file(self._history, version=len(view.proposals)),
            "tasks.md": _file(self._tasks),
            # Anew for each proposal, in case an agent has edited it in place.
            "parent/": Part(
                partial(self._files, self._parent), (self._parent, len(view.proposals))
            ),
        }
        for sha in dict.fromkeys((self._parent, view.champion, *reversed([*view.candidates]))):
            folder, marks = f"candidates/{view.candidates[sha].number}", view.marks.get(sha, {})
            if sha != view.seed:
                parts[f"{folder}/change.diff"] = _file(partial(self._diff, sha))
            parts[f"{folder}/files/"] = Part(partial(self._changed_files, sha))
            parts[f"{folder}/results.tsv"] = _file(partial(self._results, sha), marks)
            parts[f"{folder}/traces.md"] = _file(partial(self._traces, sha), marks, len(marks))
        return parts

    def trace(self, sha: str, task: str, *, context: bool = False) -> str:
        dossier = self._dossier
        case = dossier.case(sha, task)
        quotes = cases.in_full(dossier, case, _TEXT_CHARS, context=context, every_call=True)
        title = ", ".join(filter(None, (dossier.task_name(task), wording.label(case))))
        return Section(title, cases.summary(dossier, case), quotes).render(_TEXT_CHARS)

    def _history(self) -> str:
        dossier, proposals = self._dossier, self._dossier.view.proposals
        recent = len(proposals) - _WITH_CAUSES
        entries = (history.entry(dossier, p, brief=p.number < recent) for p in proposals[1:])
        champion = dossier.view.champion
        head = f"The champion is {dossier.name(champion)}. {wording.standing(dossier, champion)}"
        return "\n".join([head, "", *entries])

    def _tasks(self) -> str:
        tasks = self._dossier.tasks.values()
        if len(tasks) == 1 and not any(task.query or task.context for task in tasks):
            return "There is one task, t1, and it has no text: the evaluator scores the candidate."

        def sections() -> Iterator[Section]:
            for digest, task in self._dossier.tasks.items():
                texts = {
                    "Id": task.task_id,
                    "Category": task.category,
                    "Question": task.query,
                    "Context" if task.query else "Input": task.context,
                    "Expected": "\n".join(task.answers),
                    "Rubrics": "\n".join(task.rubrics),
                }
                quotes = [Quote(label, text) for label, text in texts.items() if text]
                yield Section(self._dossier.task_name(digest), quotes=quotes)

        return render(list(sections()), 2**40)

    def _files(self, sha: str) -> Mapping[str, str]:
        return self._form.files(self._dossier.source(sha))

    @cached_property
    def _seed_files(self) -> Mapping[str, str]:
        return self._files(self._dossier.view.seed)

    def _changed_files(self, sha: str) -> Mapping[str, str]:
        same = {} if sha == self._dossier.view.seed else self._seed_files
        return {path: text for path, text in self._files(sha).items() if same.get(path) != text}

    def _diff(self, sha: str) -> str:
        dossier = self._dossier
        parent = next(iter(dossier.view.candidates[sha].parents), dossier.view.seed)
        before, after = dossier.source(parent), dossier.source(sha)
        return self._form.diff(before, after, dossier.name(parent), dossier.name(sha))

    def _results(self, sha: str) -> str:
        name, marks = self._dossier.task_name, self._dossier.marks(sha)
        score = partial(wording.score, self._dossier)
        rows = (
            f"{name(task)}\t{score(marks[task].value)}\t{marks[task].tokens:.0f}\n"
            for task in self._dossier.in_order(marks)
        )
        return "task\tscore\ttokens\n" + "".join(rows)

    def _traces(self, sha: str) -> str:
        dossier = self._dossier
        tasks = (*dossier.in_order(dossier.failed(sha)), *dossier.in_order(dossier.passed(sha)))
        return "\n\n".join(self.trace(sha, task) for task in tasks)


def _file(make: Callable[[], str], version: object = None, trials: int = 0) -> Part:
    return Part(lambda: {"": make().removesuffix("\n") + "\n"}, version, trials)
