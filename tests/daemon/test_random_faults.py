"""Random faults from a fixed seed. scripts/soak runs the same for longer, from any seed."""

import pytest

from support.cycles import Cycles
from support.random_faults import DAEMON_FLAGS, FaultRounds
from support.runtime import is_sanitized

SEED = 1

pytestmark = pytest.mark.usefixtures("stubs")


def test_programs_and_accounts_survive_random_faults(product, runtime):
    rounds = FaultRounds(product, [runtime], SEED)
    rounds.round(kills_daemon=True)
    # A round in which every process has a gap proves too little.
    for _ in range(5):
        rounds.round(kills_daemon=False)
        if rounds.totals["counts matched"]:
            break
    assert rounds.totals["counts matched"]
    assert rounds.totals["programs"] > rounds.totals["programs killed"]


def test_starts_and_stops_under_load_leave_both_sides_flat(product, runtime):
    product.start_daemon(*DAEMON_FLAGS)
    cycles = Cycles(product, runtime, SEED)
    for _ in range(100):
        cycles.cycle()
        cycles.sample()
    cycles.finish()
    grown = [trend for trend in cycles.trends() if not trend[-1]]
    assert [trend for trend in grown if not ("private" in trend[0] and is_sanitized())] == []
