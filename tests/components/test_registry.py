import sys
from pathlib import Path

import pytest

from evolver import register_component
from evolver.errors import BadInput
from evolver.runs import registry
from evolver.settings.groups import Settings
from tests.support import prompts, world

OWN = """\
class StopEarly:
    def stop_reason(self, view):
        return "enough" if len(view.proposals) > 1 else None
"""


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_KNOWN", {k: dict(v) for k, v in registry._KNOWN.items()})
    monkeypatch.setattr(sys, "path", [*sys.path])


class Last:
    def __init__(self, keep=1):
        self.keep = keep

    def survivors(self, pool, count):
        return pool[-self.keep :]


@pytest.mark.parametrize(
    ("component", "kept"),
    [(Last, "d"), (Last(2), "cd"), (lambda settings: Last(settings.search.elite_count), "bcd")],
)
def test_a_class_an_instance_or_a_factory_can_be_registered(component, kept):
    register_component("selector", "last", component)
    assert registry.build("selector", "last", Settings()).survivors("abcd", 1) == kept


def test_an_installed_package_adds_components_by_entry_points(monkeypatch, tmp_path):
    info = Path("stopper-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stopper\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[evolver.controller]\nstop_early = stopper:StopEarly\nbroken = no_such_module:X\n"
    )
    Path("stopper.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    assert "stop_early" in registry.names("controller")
    assert type(registry.build("controller", "stop_early", Settings())).__name__ == "StopEarly"
    with pytest.raises(BadInput, match=r"broken .* cannot load: No module named"):
        registry.build("controller", "broken", Settings())


def test_resume_finds_a_component_in_a_file_from_another_folder(endpoint, monkeypatch, tmp_path):
    Path("mine.py").write_text(OWN)
    url = endpoint(prompts.respond).url
    prompts.optimize(url, tasks=4, controller="budget,mine.py:StopEarly")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert world.resume(tmp_path / "run", generations=5).stop_reason == "enough"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("paretto", "Did you mean pareto"),
        ("mine.py:Missing", "defines no 'Missing'"),
        ("mine.py:StopEarly", "no method `survivors`"),
        ("absent.py:X", "no such file"),
    ],
)
def test_a_bad_name_says_what_is_wrong(name, message):
    Path("mine.py").write_text(OWN)
    with pytest.raises(BadInput, match=message):
        registry.build("selector", name, Settings())


def test_the_wrong_kind_is_refused_when_it_is_registered():
    with pytest.raises(BadInput, match="no method `propose`"):
        register_component("generator", "last", Last())
