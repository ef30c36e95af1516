import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltwatch.service.housekeeping.kinds import list_kinds
from boltwatch.service.housekeeping.plan import level_off
from boltwatch.service.housekeeping.space import GB, Space
from boltwatch.service.store.tables import metadata


def test_the_one_furthest_over_its_share_gives_first():
    assert level_off([10, 6, 1], [1, 1, 1], 3) == [3, 0, 0]
    assert level_off([10, 6, 1], [1, 1, 1], 6) == [5, 1, 0]
    assert level_off([10, 6], [5, 1], 4) == [0, 4]


@given(st.lists(st.tuples(st.integers(1, 10**9), st.floats(0.01, 1)), min_size=1), st.floats(0, 2))
def test_the_cuts_add_up_and_none_is_more_than_there_is(pairs, ratio):
    sizes, weights = zip(*pairs, strict=True)
    cuts = level_off(sizes, weights, ratio * sum(sizes))
    assert sum(cuts) == pytest.approx(min(ratio, 1) * sum(sizes), abs=1e-3)
    assert all(0 <= cut <= size for cut, size in zip(cuts, sizes, strict=True))


def test_every_table_is_bounded_unless_only_people_add_to_it():
    kinds = list_kinds([])
    assert sum(kind.share or 0 for kind in kinds) == pytest.approx(1)
    unbounded = set(metadata.tables) - {kind.table.name for kind in kinds if kind.share}
    unbounded -= {"bridge_troubles", "settings"}  # At most two for each replica.
    unbounded -= {"spells"}  # It gains a row only when what a rig is doing changes.
    of_campaigns = {"campaigns", "campaign_records"}
    assert unbounded == {"rigs", "spectra", "baselines", "takes", "tokens"} | of_campaigns


def test_on_a_disk_that_others_fill_the_store_stops_growing_but_is_not_squeezed():
    def ceiling_gb(free_gb):
        return Space(16 * GB, 4096, 5 * GB, 5 * GB, 0, free_gb * GB).ceiling_bytes / GB

    assert ceiling_gb(20) == pytest.approx(15.2)
    assert ceiling_gb(2) == pytest.approx(6.9, abs=0.05)
    assert ceiling_gb(0) == pytest.approx(4.9)
