from archive.events import Proposal
from evolver.engine.temperature import next_temperature
from evolver.settings.architect import TemperatureSettings

FATES = {"a": "accepted", "d": "duplicate", "r": "rejected"}


def after(fates, **settings):
    heat = TemperatureSettings(**settings)
    temperature, proposals = heat.temp_base, []
    for number, fate in enumerate(fates, 1):
        proposals.append(Proposal(number=number, generation=1, fate=FATES[fate], sha=None))
        temperature = next_temperature(temperature, proposals, heat)
    return temperature


def test_two_duplicates_in_a_row_raise_it_and_a_novel_child_cools_it():
    assert [after(f) for f in ("d", "dd", "drd", "dda", "ddaa")] == [0.25, 0.3, 0.3, 0.27, 0.25]


def test_frequent_duplicates_raise_it_without_a_streak():
    assert after("dadad", temp_dup_streak_trigger=9) == 0.25
    assert after("ddadad", temp_dup_streak_trigger=9) == 0.3


def test_it_stops_at_the_ceiling():
    assert after("d" * 40) == 1.0
    assert after("d" * 40, temp_max=0.45) == 0.45
