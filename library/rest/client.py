"""`Client`: a running service, from Python."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Record
from boltwatch.rest.campaigns import CampaignCalls
from boltwatch.rest.commissioning import CommissioningCalls
from boltwatch.rest.connection import UPLOAD_TIMEOUT_S, Connection
from boltwatch.rest.orders import give_order
from boltwatch.rest.replies import (
    Acquisition,
    Alarm,
    Health,
    Reload,
    Spectrum,
    Trend,
    Waterfall,
)
from boltwatch.rest.shared_replies import RigResult

_RELOAD_TIMEOUT_S = 300.0


class Client(CommissioningCalls, CampaignCalls):
    """A running service. It is safe to share between threads, and closes after a ``with`` block.

    A `rig` is a rig's name, and a time without a zone is UTC. Any call may raise a `ServiceError`,
    or `BadInputError` for a request that can never succeed.

    Parameters
    ----------
    url : str
        Such as ``"http://127.0.0.1:8000"``.
    token : str, optional
        By default that in ``BOLTWATCH_TOKEN``. Only the demo can be read without one.
    ca_file : str or Path, optional
        The certificate that signed the service's, if the system does not trust it.
    is_local : bool
        Know the service by `ca_file` alone, whatever its host and dates, and use no proxy.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        is_local: bool = False,
    ) -> None:
        self._service = Connection(url, token, ca_file, is_local)
        self.url = self._service.url

    def __repr__(self) -> str:
        return f"<Client of {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._service.close()

    def rigs(self) -> list[Health]:
        """Return every rig's health, worst first."""
        return list(self._service.items(Health, "rigs"))

    def health(self, rig: str) -> Health:
        """Return the state of `rig`, with its latest result and open alarms."""
        return self._service.ask(Health, "GET", "rigs", rig, "health")

    def results(
        self,
        rig: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = 1000,
    ) -> list[RigResult]:
        """Read the results of `rig`, through as many pages as it takes.

        Parameters
        ----------
        since, until : datetime, optional
            The earliest and the latest time, both included.
        limit : int or None
            Keep the newest so many. None reads them all, and a day may hold 35,000.

        Returns
        -------
        list of RigResult
            Newest first.
        """
        route, span = ("rigs", rig, "results"), _span(since, until)
        return list(self._service.items(RigResult, *route, limit=limit, **span))

    def trend(
        self,
        rig: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        points: int = 600,
    ) -> Trend:
        """Read the scores, torque, level, conditions and modes of `rig` over any span.

        Parameters
        ----------
        since, until : datetime, optional
            By default, the last day.
        points : int
            About how many buckets to divide the span into.

        Returns
        -------
        Trend
            Such as ``trend.series["score"].mean``, of shape (buckets,).
        """
        params = _span(since, until) | {"points": points}
        return self._service.ask(Trend, "GET", "rigs", rig, "trend", params=params)

    def result(self, rig: str, at: datetime) -> RigResult | None:
        """Return the result of `rig` that is nearest to the time `at`, or None if it has none."""
        body = self.call("GET", "rigs", rig, "results", "nearest", params={"at": at.isoformat()})
        return None if body is None else self._service.parsed(RigResult, body)

    def spectrum(self, rig: str, at: datetime | None = None) -> Spectrum | None:
        """Return the latest spectrum of `rig`, or the kept one that is nearest to the time `at`.

        Its `time` says how near that is. A rig that has none, as one of feature rows, gives None.
        """
        body = self.call("GET", "rigs", rig, "spectrum", params={"at": at and at.isoformat()})
        return None if body is None else self._service.parsed(Spectrum, body)

    def waterfall(
        self,
        rig: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        channel: str | None = None,
        band_hz: tuple[float, float] | None = None,
        spectra: int = 120,
        lines: int = 400,
    ) -> Waterfall:
        """Read the kept spectra of one channel of `rig` over any span, on common frequencies.

        Parameters
        ----------
        since, until : datetime, optional
            By default, the last day.
        channel : str, optional
            A response's name. By default, the first.
        band_hz : (float, float), optional
            The lowest and the highest frequency.
        spectra, lines : int
            The most spectra, up to 300, and how many frequencies, up to 1,000.

        Returns
        -------
        Waterfall
            Oldest first. Each value is the peak around its frequency.
        """
        low_hz, high_hz = band_hz or (None, None)
        params = _span(since, until) | {"channel": channel, "low_hz": low_hz, "high_hz": high_hz}
        params |= {"spectra": spectra, "lines": lines}
        return self._service.ask(Waterfall, "GET", "rigs", rig, "waterfall", params=params)

    def upload(
        self,
        rig: str,
        record: Record | str | os.PathLike[str],
        *,
        time: datetime | None = None,
        from_logger: bool = False,
        temperature_c: float | None = None,
        speed_rpm: float | None = None,
        stream: str | None = None,
        sequence: int | None = None,
        sample_rate_hz: float | None = None,
        channels: str | Sequence[str | int] = (),
        units: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> RigResult | None:
        """Have `rig` score and store one segment. Sending it again stores nothing twice.

        Parameters
        ----------
        record : Record, str or Path
            The segment, or its file. It is not cut.
        time : datetime, optional
            When it was acquired. By default, now.
        from_logger : bool
            Set it if you forward all that a logger writes. A take then keeps only the segments
            that were acquired after it began.
        temperature_c : float, optional
            The structure's temperature, in place of what the record states.
        speed_rpm : float, optional
            The machine's speed, likewise. 0 says that it is off.
        stream, sequence : str and int, optional
            Name the segment. Without them, its content and `time` do.
        sample_rate_hz, channels, units, encoding : optional
            How to read a file, as for `read`.

        Returns
        -------
        RigResult or None
            None while the rig has no baseline.
        """
        params = {
            "stream": stream,
            "sequence": sequence,
            "time": time and time.isoformat(),
            "from_logger": from_logger or None,
            "temperature_c": temperature_c,
            "speed_rpm": speed_rpm,
            "sample_rate_hz": sample_rate_hz,
            "channels": channels
            if isinstance(channels, str)
            else ",".join(map(str, channels)) or None,
            "unit": [f"{name}={unit}" for name, unit in (units or {}).items()] or None,
            "encoding": encoding,
        }
        if isinstance(record, str | os.PathLike):
            with naming(path := Path(record)):
                content, media_type = path.read_bytes(), "application/octet-stream"
            params["filename"] = path.name
        elif isinstance(record, Record):
            content, media_type = encode_record(record), MEDIA_TYPE
        else:
            raise BadInputError(f"record must be a Record or a path, not {type(record).__name__}")
        body = self.call(
            *("POST", "rigs", rig, "segments"),
            params=params,
            content=content,
            headers={"Content-Type": media_type},
            timeout_s=UPLOAD_TIMEOUT_S,
        )
        return None if body is None else self._service.parsed(RigResult, body)

    def alarms(self, rig: str | None = None, *, include_ended: bool = False) -> list[Alarm]:
        """Return the open alarms of `rig` or of all, newest first; with `include_ended`, all."""
        return list(
            self._service.items(Alarm, "alarms", rig=rig, open=None if include_ended else True)
        )

    def acknowledge(self, alarm: Alarm | int, note: str | None = None) -> Alarm:
        """Say that someone knows of `alarm` (or its id), with a `note` for the logbook."""
        route = ("alarms", alarm.id if isinstance(alarm, Alarm) else alarm, "acknowledge")
        return self._service.ask(Alarm, "POST", *route, json={"note": note})

    def start(self, rig: str | None = None, *, wait_s: float = 30.0) -> Acquisition:
        """Start a rig. Make sure that nobody's hands are on it.

        The order is sent once. `rig`, `wait_s`, the reply and the errors are as for `stop`.
        """
        return give_order(self._service, rig, "start", wait_s)

    def stop(self, rig: str | None = None, *, wait_s: float = 30.0) -> Acquisition:
        """Ramp a rig's shaker down, repeating the order until its worker has written 0 V.

        Parameters
        ----------
        rig : str, optional
            May be left out if only one rig has a worker.
        wait_s : float
            How long to keep trying. ``math.inf`` never gives up.

        Returns
        -------
        Acquisition
            Only once the worker has confirmed.

        Raises
        ------
        ServiceError
            The shaker may still be running. If it is a `NotConfirmedError`, the service has the
            order and will pass it on.
        """
        return give_order(self._service, rig, "stop", wait_s)

    def reset(self, rig: str | None = None, *, wait_s: float = 30.0) -> Acquisition:
        """Release a rig's abort, once its cause has been mended. The shaker stays stopped.

        `rig`, `wait_s`, the reply and the errors are as for `stop`.
        """
        return give_order(self._service, rig, "reset", wait_s)

    def report(self, period: str = "last 7 days", *, zone: str = "UTC") -> str:
        """Return a period's report on all rigs, as one page of HTML.

        Parameters
        ----------
        period : str
            Such as ``2026-03``, ``2026-03-01 to 2026-03-15`` or ``last month``.
        zone : str
            The time zone of the period and of the report, such as ``Europe/Berlin``.
        """
        wanted = {"period": period, "zone": zone}
        return self._service.send("GET", "report", params=wanted, timeout_s=300).text

    def reload(self) -> Reload:
        """Have the service read its configuration file again, and apply it.

        It returns once the shakers that must stop are at rest, or are overdue. A file that is
        refused changes nothing, and the error names the key.
        """
        return self._service.ask(Reload, "POST", "reload", timeout_s=_RELOAD_TIMEOUT_S)

    def call(self, method: str, *path: str | int, **options: Any) -> Any:
        """Call any route, as in ``client.call("GET", "rigs", "bench", "forecast")``.

        Parameters
        ----------
        method : str
            The HTTP method.
        *path : str or int
            The parts of the route after ``/api/v1``.
        **options
            ``params``, ``json``, ``content``, ``headers`` and ``timeout_s``.

        Returns
        -------
        Any
            The reply's JSON, or None if it has no body.
        """
        return self._service.call(method, *path, **options)


def _span(since: datetime | None, until: datetime | None) -> dict[str, Any]:
    return {"since": since and since.isoformat(), "until": until and until.isoformat()}
