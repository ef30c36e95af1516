"""Sends one of a logger's files to a rig, under the time at which it was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus

from boltwatch.acquisition.files.dispatch import open_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError, naming
from boltwatch.rest.client import Client
from boltwatch.rest.errors import ServiceRefusedError
from boltwatch.rest.shared_replies import RigResult
from boltwatch.service.forwarding.arrivals import LoggedFile
from boltwatch.study.recordings import Recording
from boltwatch.study.segmenting import Segmenting, cut


@dataclass(frozen=True)
class Forwarder:
    client: Client
    rig: str
    options: ReadOptions
    segment_s: float | None = None
    name_format: str | None = None
    speed_rpm: float | None = None
    is_watching: bool = False

    def send(self, file: LoggedFile) -> Iterator[RigResult | None]:
        """Yield each segment's result, or None for one that went into a take unscored.

        `BadInputError` concerns only this file. A `ServiceError` would meet the next one too.
        """
        with naming(file.path), open_file(file.path, self.options) as contents:
            end, measurements = file.time(self.name_format), contents.measurements()
            left_s = sum(each.duration_s for each in measurements if isinstance(each, Recording))
            for measurement in measurements:
                for piece in cut(measurement, Segmenting(self.segment_s)):
                    record = piece.load()
                    reached_s = (piece.start_s or 0) + getattr(record, "duration_s", 0)
                    time = end - timedelta(seconds=left_s - reached_s)
                    try:
                        yield self.client.upload(
                            self.rig,
                            record,
                            time=time,
                            from_logger=self.is_watching,
                            speed_rpm=self.speed_rpm,
                        )
                    except ServiceRefusedError as error:
                        if error.status == HTTPStatus.CONFLICT and not error.may_pass:
                            raise BadInputError(str(error)) from error
                        raise
                left_s -= getattr(measurement, "duration_s", 0)
