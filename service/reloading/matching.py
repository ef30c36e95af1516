"""Which of the store's rigs each rig of a file is, and so which are new, renamed or left out."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from pydantic import ValidationError

from boltwatch.service.config.schema import RigSettings
from boltwatch.service.errors import ConflictError
from boltwatch.service.store.settings import RigRow


@dataclass(frozen=True)
class StoredRig:
    row: RigRow

    @cached_property
    def settings(self) -> RigSettings | None:
        """None if it has none, or if they name something that is gone, such as a plug-in."""
        with suppress(ValidationError):
            if self.row.settings:
                stored = RigSettings.model_validate_json(self.row.settings)
                return stored.model_copy(update={"name": self.row.name})
        return None

    @property
    def is_retired(self) -> bool:
        return self.settings is not None and self.settings.retired

    @property
    def renamed_from(self) -> str | None:
        return self.settings.renamed_from if self.settings else None

    def retired(self) -> RigSettings:
        settings = self.settings or RigSettings.model_construct(name=self.row.name)
        return settings.model_copy(update={"retired": True})


@dataclass
class Matching:
    known: dict[str, StoredRig] = field(default_factory=dict)
    """By their names in the file. Its other rigs are new."""
    left_out: list[StoredRig] = field(default_factory=list)
    new_names: dict[str, str] = field(default_factory=dict)
    """From the store's names, in an order in which each is free."""


def match_rigs(
    wanted: Sequence[RigSettings], rows: Sequence[RigRow], has_baseline: Callable[[int], bool]
) -> Matching:
    """Raises `ConflictError`, with the key, where a history would be lost or mixed up."""
    stored = {row.name.casefold(): StoredRig(row) for row in rows}
    by_spelling = {row.name: StoredRig(row) for row in rows}  # The first release told them apart.

    def find(name: str | None) -> StoredRig | None:
        return None if name is None else by_spelling.get(name) or stored.get(name.casefold())

    matching, names = Matching(), {rig.name for rig in wanted}
    for index, rig in enumerate(wanted):
        former, holder = find(rig.renamed_from), find(rig.name)
        if former is None or former == holder:
            continue
        if holder and holder.renamed_from == rig.renamed_from:
            continue  # It was done before, and the old name has since gone to another rig.
        if obstacle := _obstacle(rig, former, holder, names, has_baseline):
            raise ConflictError(f"rigs[{index}].renamed_from: {obstacle}")
        if holder:  # It began afresh by mistake, because `renamed_from` was forgotten.
            spare = (f"{rig.name[:56]} ({number})" for number in count(2))
            matching.new_names[holder.row.name] = next(name for name in spare if not find(name))
        matching.known[rig.name] = former
        matching.new_names[former.row.name] = rig.name

    for rig in wanted:
        holder = find(rig.name)
        if holder and rig.name not in matching.known and holder.row.name not in matching.new_names:
            matching.known[rig.name] = holder
            if holder.row.name != rig.name:
                matching.new_names[holder.row.name] = rig.name
    taken = {one.row.id for one in matching.known.values()}
    matching.left_out = [one for one in by_spelling.values() if one.row.id not in taken]
    _check_new_rigs(wanted, matching)
    return matching


def _obstacle(
    rig: RigSettings,
    former: StoredRig,
    holder: StoredRig | None,
    names: Container[str],
    has_baseline: Callable[[int], bool],
) -> str | None:
    """To giving `former` the name of `rig`, which `holder` has now."""
    if holder and (not former.is_retired or has_baseline(holder.row.id)):
        return (
            f"the name {rig.name!r} belongs to another rig, with a history of its own. "
            "Rename that one first, in a reload of its own"
        )
    if former.settings and former.settings.worker == "remote" and former.row.name in names:
        return (
            f"its worker answers to {former.row.name!r} until it has the new file too. "
            "Give that name to another rig in a later reload"
        )
    return None


def _check_new_rigs(wanted: Sequence[RigSettings], matching: Matching) -> None:
    dropped = [one for one in matching.left_out if not one.is_retired]
    successors = {one.renamed_from: one.row.name for one in dropped}
    for index, rig in enumerate(wanted):
        if rig.name in matching.known:
            continue
        if successor := successors.get(rig.name):
            raise ConflictError(
                f"rigs[{index}].name: {rig.name!r} has been renamed {successor!r}, so this file "
                f'may be out of date. To rename it back, set renamed_from = "{successor}"'
            )
        if rig.renamed_from and dropped:
            raise ConflictError(
                f"rigs[{index}].renamed_from: there is no rig named {rig.renamed_from!r}, "
                f"while {dropped[0].row.name!r} is no longer in the file"
            )
