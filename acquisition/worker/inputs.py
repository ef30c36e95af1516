"""Which of a rig's sensors a test reads. A hammer serves only hits, and a table only shaking."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.device import InputStream
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Role


def chosen_input(whole: InputStream, settings: AcquisitionSettings) -> InputStream:
    hammers = [row for row, each in enumerate(whole.channels) if each.name == settings.hammer]
    others = [row for row in range(len(whole.channels)) if row not in hammers]
    if not settings.waits_for_hits:
        return _Chosen(whole, dict.fromkeys(others)) if hammers else whole
    responses = others[1:] if settings.has_shaker and others[1:] else others
    roles: dict[int, Role] = dict.fromkeys(hammers, "reference")
    return _Chosen(whole, roles | dict.fromkeys(responses, "response"))


class _Chosen:
    """Some rows of an input, in the order given, each with its role if one is given."""

    def __init__(self, whole: InputStream, roles: Mapping[int, Role | None]) -> None:
        self.sample_rate_hz, self.settle_s = whole.sample_rate_hz, whole.settle_s
        self.channels = tuple(
            replace(whole.channels[row], role=role or whole.channels[row].role)
            for row, role in roles.items()
        )
        self._whole, self._rows = whole, list(roles)

    def start(self) -> None:
        self._whole.start()

    def read(self, sample_count: int) -> NDArray[np.float32]:
        return self._whole.read(sample_count)[self._rows]

    def unread_samples(self) -> int:
        return self._whole.unread_samples()

    def close(self) -> None:
        self._whole.close()
