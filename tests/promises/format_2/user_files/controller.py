import time

from evolver.engine.interfaces import Directive


class Coach:
    def stop_reason(self, view):
        return None

    async def steer(self, slot):
        assert slot.decide("when", time.time) > 0
        if slot.number != 1:
            return None
        kept = slot.rng("pin").choice(sorted(slot.view.candidates))
        return Directive(hints=("Mind the third digit.",), pinned=frozenset([kept]))
