"""Why a trial failed: a label, and what was seen."""
