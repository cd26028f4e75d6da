"""What `observe=` is given. A later release may add kinds and fields, and removes none.

The events of the journal come in its order, and a resumed run tells the earlier ones first.
"""

from archive.events import (
    Finished,
    Generation,
    Holdout,
    Note,
    Proposal,
    Regraded,
    Standing,
    Started,
)
from archive.usage import Usage
from evolver.engine.progress import Forecast, Notice, Opened, Progress, Pulse
from evolver.goals.inbox import Asked

__all__ = [
    "Asked",
    "Finished",
    "Forecast",
    "Generation",
    "Holdout",
    "Note",
    "Notice",
    "Opened",
    "Progress",
    "Proposal",
    "Pulse",
    "Regraded",
    "Standing",
    "Started",
    "Usage",
]
