"""The contract of an extractor, of which there is one for each kind of record."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.features import Features
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.state import State
from boltwatch.records.record import FrequencyRecord, Kind, Record

KIND_NAMES: dict[Kind, str] = {
    "time": "time record",
    "frequency": "frequency response",
    "features": "row of features",
    "points": "table of tracked points",
}


class Extractor(Protocol):
    """Its methods take a record of its `kind`, once `ChannelChoice` has arranged it."""

    @property
    def kind(self) -> Kind: ...

    @property
    def segment_s(self) -> float | None:
        """The length of the time records that it was trained on."""

    @property
    def watches_more_than_modes(self) -> bool: ...

    def extract(
        self, record: Any, believed: frozenset[str], with_curve: bool, with_bands: bool = True
    ) -> Features:
        """`believed` features count however far off they lie. Raises `InvalidMeasurementError`.

        Learning needs them `with_bands`. Otherwise only a record that is judged by those has them.
        """

    def steadied(self, healthy: Sequence[Features]) -> "Extractor":
        """Itself, or else one without what it did not follow steadily through these records."""

    def curve(self, record: Any) -> FrequencyRecord | None:
        """The averaged response on the baseline's grid, if this kind of record has one."""

    def fingerprint(self, record: Any, scatters: Mapping[str, float]) -> Fingerprint:
        """Of the values that are judged. `scatters` are the healthy ones, where they are known."""

    def to_state(self) -> State: ...


def check_kind(record: Record, kind: Kind) -> None:
    if record.kind != kind:
        raise InvalidMeasurementError(
            f"this is a {KIND_NAMES[record.kind]}, but the baseline needs a {KIND_NAMES[kind]}"
        )
