"""All settings of a run. Each component takes its own group; names are unique across groups."""

from __future__ import annotations

from dataclasses import dataclass, field

from evolver.settings.analysis import AnalysisSettings
from evolver.settings.architect import ArchitectSettings, TemperatureSettings
from evolver.settings.budget import BudgetSettings
from evolver.settings.cluster import ClusterSettings
from evolver.settings.components import ComponentSettings
from evolver.settings.exploration import ExplorationSettings
from evolver.settings.goals import GoalSettings
from evolver.settings.knowledge import KnowledgeSettings
from evolver.settings.models import ModelSettings
from evolver.settings.program import ProgramSettings
from evolver.settings.prompt import PromptSettings
from evolver.settings.run import RunSettings, SandboxSettings, SearchSettings
from evolver.settings.tasks import TaskSettings
from evolver.settings.tracking import TrackingSettings


@dataclass(frozen=True, kw_only=True)
class Settings:
    run: RunSettings = field(default_factory=RunSettings)
    tasks: TaskSettings = field(default_factory=TaskSettings)
    models: ModelSettings = field(default_factory=ModelSettings)
    budget: BudgetSettings = field(default_factory=BudgetSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    architect: ArchitectSettings = field(default_factory=ArchitectSettings)
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    heat: TemperatureSettings = field(default_factory=TemperatureSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    components: ComponentSettings = field(default_factory=ComponentSettings)
    exploration: ExplorationSettings = field(default_factory=ExplorationSettings)
    knowledge: KnowledgeSettings = field(default_factory=KnowledgeSettings)
    goals: GoalSettings = field(default_factory=GoalSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    program: ProgramSettings = field(default_factory=ProgramSettings)
    prompt: PromptSettings = field(default_factory=PromptSettings)
    tracking: TrackingSettings = field(default_factory=TrackingSettings)
