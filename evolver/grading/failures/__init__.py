"""Why a trial failed, in words that an architect can act on."""
