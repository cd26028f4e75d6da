"""All settings of a run. Each component takes its own group; names are unique across groups."""

from __future__ import annotations

from dataclasses import dataclass, field

from evolver.settings.analysis import AnalysisSettings
from evolver.settings.architect import ArchitectSettings, HeatSettings
from evolver.settings.budget import BudgetSettings
from evolver.settings.models import ModelSettings
from evolver.settings.run import RunSettings, SandboxSettings, SearchSettings
from evolver.settings.tasks import TaskSettings


@dataclass(frozen=True, kw_only=True)
class Settings:
    run: RunSettings = field(default_factory=RunSettings)
    tasks: TaskSettings = field(default_factory=TaskSettings)
    models: ModelSettings = field(default_factory=ModelSettings)
    budget: BudgetSettings = field(default_factory=BudgetSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    architect: ArchitectSettings = field(default_factory=ArchitectSettings)
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    heat: HeatSettings = field(default_factory=HeatSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
