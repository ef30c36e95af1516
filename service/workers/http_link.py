"""A remote worker's `ServiceLink`, over REST."""

from pydantic import TypeAdapter, ValidationError

from boltwatch.acquisition.worker.messages import LinkError, Orders, WorkerReport
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Gap, Segment
from boltwatch.service.workers.client import ServiceClient

_CHECK_IN_TIMEOUT_S = 3.0
"""Short, so that one lost request leaves time for another before the shaker ramps down."""
_UPLOAD_TIMEOUT_S = 60.0
_GAP = TypeAdapter(Gap)


class HttpLink:
    def __init__(self, client: ServiceClient, rig: str) -> None:
        self._client = client
        self._route = ("rigs", rig)

    def check_in(self, report: WorkerReport) -> Orders:
        body = report.model_dump(mode="json")
        orders = self._client.call(
            "POST", *self._route, "worker", json=body, timeout_s=_CHECK_IN_TIMEOUT_S
        )
        try:
            return Orders.model_validate(orders)
        except ValidationError as error:
            raise LinkError(f"{self._client.url} answered with no orders") from error

    def submit(self, segment: Segment) -> None:
        identity = {
            "stream": segment.stream,
            "sequence": segment.sequence,
            "time": segment.time.isoformat(),
            "temperature_c": segment.temperature_c,
        }
        self._client.call(
            "POST",
            *self._route,
            "segments",
            params={name: value for name, value in identity.items() if value is not None},
            content=encode_record(segment.record),
            headers={"Content-Type": MEDIA_TYPE},
            timeout_s=_UPLOAD_TIMEOUT_S,
        )

    def record_gap(self, gap: Gap) -> None:
        self._client.call("POST", *self._route, "gaps", json=_GAP.dump_python(gap, mode="json"))
