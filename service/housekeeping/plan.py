"""Who gives up what. A kind may borrow the room that others leave, and so may a rig."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from boltwatch.service.housekeeping.census import Stock
from boltwatch.service.housekeeping.kinds import Kind
from boltwatch.service.housekeeping.space import GB, Space

_STEP_RATIO = 0.02
"""How much of the store one round frees."""
_HISTORY_RATIO = 0.25
"""History keeps this much room even if what is never dropped has taken the rest."""

Cut = tuple[Stock, float]
"""A stock, and the bytes that it gives up."""


@dataclass(frozen=True)
class Plan:
    cuts: Sequence[Cut] = ()
    trouble: str | None = None
    """Why the cuts are not enough, if they are not."""


def make_plan(stocks: Sequence[Stock], space: Space, was_alarmed: bool) -> Plan:
    ceiling, step = space.ceiling_bytes, _STEP_RATIO * space.ceiling_bytes
    used = space.used_bytes or sum(stock.size_bytes for stock in stocks)
    droppable = sum(stock.size_bytes for stock in stocks if stock.kind.share)
    spare = max(droppable - _HISTORY_RATIO * ceiling, 0)
    cuts: Sequence[Cut] = ()
    if used > ceiling and spare >= step / 2:
        cuts = _share_out(stocks, min(used - ceiling + step, spare))
    if used - spare <= ceiling - step * (2 if was_alarmed else 1):
        return Plan(cuts)
    trouble = (
        f"The storage budget of {space.budget_bytes / GB:.3g} GB cannot be met: takes, baselines, "
        f"campaigns, hourly trends and undelivered messages are never dropped, and take "
        f"{(used - droppable) / GB:.2g} GB."
    )
    return Plan(cuts, trouble)


def _share_out(stocks: Sequence[Stock], excess_bytes: float) -> list[Cut]:
    """Take from the kinds furthest over their shares and, within one, from the largest rigs."""
    by_kind: dict[Kind, list[Stock]] = defaultdict(list)
    for stock in stocks:
        if stock.kind.share:
            by_kind[stock.kind].append(stock)
    sizes = [[stock.size_bytes for stock in group] for group in by_kind.values()]
    cuts = level_off([*map(sum, sizes)], [kind.share or 0 for kind in by_kind], excess_bytes)
    return [
        (stock, cut_bytes)
        for group, rig_sizes, cut in zip(by_kind.values(), sizes, cuts, strict=True)
        for stock, cut_bytes in zip(group, level_off(rig_sizes, [1] * len(group), cut), strict=True)
        if cut_bytes >= 1
    ]


def level_off(sizes: Sequence[float], weights: Sequence[float], excess: float) -> list[float]:
    """Cuts that add up to `excess`, and leave the greatest size per weight as small as can be."""
    pairs = list(zip(sizes, weights, strict=True))
    level = cut_size = cut_weight = 0.0
    for size, weight in sorted(pairs, key=lambda pair: pair[0] / pair[1], reverse=True):
        if size / weight <= level:
            break
        cut_size, cut_weight = cut_size + size, cut_weight + weight
        level = max(cut_size - excess, 0) / cut_weight
    return [max(size - level * weight, 0) for size, weight in pairs]
