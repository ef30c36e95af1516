"""The service's replies. Each field of the JSON is an attribute, even one that is not typed."""

from datetime import datetime
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator

from boltwatch.models.summary import BaselineSummary, Review
from boltwatch.rest.shared_replies import Reply, RigResult

Values = Annotated[NDArray[np.float64], PlainValidator(lambda values: np.array(values, float))]


class Page(Reply):
    items: list[Any]
    next: str | None = None


class Alarm(Reply):
    """One episode of an alarm. `active` says whether its condition is still present."""

    id: int
    rig: str | None
    kind: str
    state: str
    active: bool
    priority: str
    message: str
    headline: str = ""
    advice: str
    result: RigResult | None = None
    onset_at: datetime | None = None
    raised_at: datetime
    cleared_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None

    def __repr__(self) -> str:
        place = self.rig or "the service"
        return f"<Alarm {self.id}, {self.kind} of {place}, {self.state}: {self.message}>"

    __str__ = __repr__


class Hits(Reply):
    """An impact test: `accepted` of `wanted`, the last `rejection`, and all that as `text`."""

    accepted: int
    wanted: int
    rejection: str | None = None
    text: str


class PassProgress(Reply):
    """A stepped sine or a sweep: `frequency_hz`, the `band_ratio` behind it, and that as `text`."""

    elapsed_s: float
    frequency_hz: float | None = None
    band_ratio: float
    text: str


class Acquisition(Reply):
    """Whether a rig has been told to `run`, whether that is still `pending`, and its `phase`."""

    rig: str = "the rig"
    run: bool
    pending: bool
    phase: str | None = None
    reason: str | None = None
    hits: Hits | None = None
    sine_pass: PassProgress | None = None

    def __str__(self) -> str:
        if self.hits:
            return f"{self.rig} is {self.hits.text}"
        return f"{self.rig} is {self.phase}" + (f": {self.reason}" if self.reason else "")

    def __repr__(self) -> str:
        return f"<Acquisition: {self}{', with an order pending' if self.pending else ''}>"


class Take(Reply):
    """A run of segments under a label. One with a `question` is not trained on."""

    id: int
    status: str
    healthy: bool
    torque_nm: float | None
    pattern: str | None
    wanted: int
    collected: int
    question: str | None = None


class Health(Reply):
    """A rig's `state` and its `reason`, with the `latest` result and the open `alarms`."""

    rig: str
    state: str
    reason: str
    last_data_at: datetime | None
    latest: RigResult | None
    baseline: int | None
    assembly: str | None
    alarms: list[Alarm]
    acquisition: Acquisition | None
    take: Take | None = None
    training: bool = False
    training_error: str | None = None
    held_back: str | None = None
    description: str | None = None
    location: str | None = None
    asset_id: str | None = None
    target_torque_nm: float | None = None
    instructions: str | None = None

    def __repr__(self) -> str:
        return f"<Health of {self.rig}: {self.state}. {self.reason}>"

    __str__ = __repr__


class Series(Reply):
    """One quantity of a trend. Each array has shape (buckets,), and NaN where there is no value."""

    mean: Values
    min: Values
    max: Values


class Trend(Reply):
    """A rig's `series` by name, such as ``score``, at `times_s` since 1970."""

    bucket_s: float
    times_s: Values
    counts: list[int]
    series: dict[str, Series]

    def __repr__(self) -> str:
        names = ", ".join(self.series) or "nothing"
        return f"<Trend of {names}: {len(self.times_s):,} buckets of {self.bucket_s:g} s>"

    __str__ = __repr__


class Spectrum(Reply):
    """A segment's `magnitudes` and `coherences`, each (channels, lines), at `frequencies_hz`."""

    time: datetime
    baseline: int | None = None
    channels: list[str]
    frequencies_hz: Values
    magnitudes: Values
    coherences: Values

    def __repr__(self) -> str:
        return f"<Spectrum {self.time:%Y-%m-%d %H:%M:%S} UTC of {', '.join(self.channels)}>"

    __str__ = __repr__


class Waterfall(Reply):
    """One channel's `magnitudes_db`, (times, lines), at `times_s` and `frequencies_hz`."""

    channel: str | None
    times_s: Values
    frequencies_hz: Values
    magnitudes_db: Values

    def __repr__(self) -> str:
        return f"<Waterfall of {self.channel or 'nothing'}: {len(self.times_s)} spectra>"

    __str__ = __repr__


class Job(Reply):
    """A training or a rescoring. Once its `status` is ``done``, `baseline` is the new version.

    That is active, unless `held_back` says why not.
    """

    id: int
    status: str
    baseline: int | None
    error: str | None
    held_back: str | None = None


class Inspection(Reply):
    """A recorded inspection, with the `take` and the training `job` that came of it, if any."""

    found: str
    outcome: str
    take: Take | None
    job: Job | None


class Offer(Reply):
    """The kept segments that an inspection would vouch for, and how many looked `changed`."""

    segments: int
    changed: int


class Inspections(Reply):
    """How many inspections had each outcome, and the `offer` of the next one."""

    outcomes: dict[str, int]
    watched_days: float
    false_alarms_per_month: float | None
    offer: Offer


class Range(Reply):
    """The lowest and highest value that is `covered`, and that has been `met`."""

    covered: tuple[float, float] | None
    met: tuple[float, float] | None
    is_exceeded: bool


class Coverage(Reply):
    """Each condition in the active baseline's training, and on the rig in the last year."""

    temperature_c: Range
    level_rms: Range
    speed_rpm: Range


class BaselineVersion(Reply):
    """One of a rig's stored baselines."""

    version: int
    active: bool
    created_at: datetime
    created_by: str
    note: str | None
    summary: BaselineSummary = Field(repr=False)
    review: Review | None = None


class ReloadStep(Reply):
    """One thing that a reload did. `changes` has the `key`, `old` and `new` of each setting."""

    kind: str
    rig: str | None
    note: str
    changes: list[dict[str, Any]]


class Reload(Reply):
    """What a reload did. A rig in `unconfirmed` was told to stop, and may still be shaking."""

    file: str
    steps: list[ReloadStep]
    stopped: list[str]
    unconfirmed: list[str]
    needs_restart: list[str]

    def __str__(self) -> str:
        lines = [f"Applied {self.file}{', in part' if self.needs_restart else ''}."]
        if not self.steps:
            lines = [] if self.needs_restart else [f"{self.file} has nothing to apply."]
        lines += [f"{step.rig}: {step.note}" if step.rig else step.note for step in self.steps]
        if at_rest := [rig for rig in self.stopped if rig not in self.unconfirmed]:
            lines.append(f"Stopped: {', '.join(at_rest)}")
        if self.unconfirmed:
            lines.append(f"Told to stop, but may still be shaking: {', '.join(self.unconfirmed)}")
        if self.needs_restart:
            lines.append(f"Not applied until a restart: {', '.join(self.needs_restart)}")
        return "\n".join(lines)
