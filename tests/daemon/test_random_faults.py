"""Random faults from a fixed seed. scripts/soak runs the same for longer, from any seed."""

import pytest

from support.cycles import Cycles
from support.runtime import is_sanitized
from support.storm import DAEMON_FLAGS, Storm

SEED = 1


@pytest.fixture(autouse=True)
def say_seed(stubs):
    print(f"seed {SEED}")


def test_programs_and_accounts_survive_random_faults(product, runtime):
    storm = Storm(product, [runtime], SEED)
    storm.round(kills_daemon=True)
    # A round in which every process has a gap proves too little.
    for _ in range(5):
        storm.round(kills_daemon=False)
        if storm.totals["counts matched"]:
            break
    assert storm.totals["counts matched"]
    assert storm.totals["programs"] > storm.totals["programs killed"]


def test_starts_and_stops_under_load_leave_both_sides_flat(product, runtime):
    product.start_daemon(*DAEMON_FLAGS)
    cycles = Cycles(product, runtime, SEED)
    for _ in range(100):
        cycles.cycle()
        cycles.sample()
    cycles.finish()
    grown = [trend for trend in cycles.trends() if not trend[-1]]
    assert [trend for trend in grown if not ("private" in trend[0] and is_sanitized())] == []
