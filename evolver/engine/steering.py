"""The slot that a steering controller gets."""

from __future__ import annotations

from evolver.engine.clock import Clock
from evolver.engine.slot import Slot


class SteeringSlot(Slot):
    clock: Clock  # to be stopped while a person is waited for
