"""Check a run's folder, and make its derived files again."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from archive.errors import ArchiveError
from archive.export import Exporter, write_file
from archive.history import History
from archive.journal import Journal
from archive.verify import Finding, file_damage, journal_damage, restore_sources
from evolver.inspection.result import REPORT_FILE
from evolver.problems.folder import BEST
from evolver.runs.publish import publish
from evolver.text.forms import patch
from loaders import bundle
from loaders.folders.copies import Copy
from loaders.folders.snapshot import Snapshot, hash_of, read_entry


def verify(folder: Path) -> list[Finding]:
    """Nothing is rebuilt from a damaged journal, since the files may then be the better copy."""
    with Journal.writer(folder) as journal:
        history = History(journal)
        findings = restore_sources(history, folder)
        lasting = [Finding(what, mended=False) for what in journal_damage(history)]
        findings += (Finding(what, mended=not lasting) for what in file_damage(history, folder))
        if lasting:
            return findings + lasting
        Exporter(journal, folder)
        try:
            findings += _mend_best(history, folder.resolve() / BEST)
        except OSError as error:
            raise ArchiveError(f"cannot mend {error.filename}: {error.strerror}") from error
    if history.ending or (folder / REPORT_FILE).exists():
        with Journal.reader(folder) as journal:  # a held lock would pass for a run that is going
            publish(History(journal), folder)
    return findings


def _mend_best(history: History, place: Path) -> Iterator[Finding]:
    """A winner of several files. The journal has those that evolve, and the hashes of the rest."""
    started, origin = history.started, Path(history.journal.settings.get("initial") or "")
    contract, is_bundle = started.identity.get("contract"), started.suffix == bundle.SUFFIX
    frozen = contract.get("frozen") if isinstance(contract, dict) else None
    if not history.proposals or (frozen is None and not is_bundle):
        return
    seed, best = (
        bundle.unpack(source) if is_bundle else {origin.name: source}
        for source in map(history.source, (started.seed, history.best))
    )
    root = origin if is_bundle else origin.parent
    found = {path: entry for path in (*best, *(frozen or ())) if (entry := read_entry(place, path))}
    sound = found | {p: e for p in best.keys() - found.keys() if (e := read_entry(root, p))}
    sound = Snapshot(root, sound).with_files(best)
    # A mended evaluator has other files than the run began with.
    for path, wanted in frozen.items() if frozen and not history.regradings else ():
        copies = (read_entry(where, path) for where in (place, root))
        if copy := next((copy for copy in copies if copy and hash_of(copy) == wanted), None):
            sound[path] = copy
        else:
            yield Finding(f"neither {BEST}/ nor {root} has {path} as the run saw it", mended=False)
    if damaged := [path for path, entry in sound.items() if found.get(path) != entry]:
        place.mkdir(exist_ok=True)
        Copy(place).hold(sound, is_stray=lambda path: False)
    for path in damaged:
        fault = "had changed" if path in found else "was missing"
        yield Finding(f"{BEST}/{path} {fault}", mended=True)
    if frozen is not None:
        write_file(place.with_suffix(".patch"), patch(seed, best))
