"""What a baseline says about one measurement: the JSON that users read."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Verdict = Literal["healthy", "changed", "idle", "invalid"]
EvidenceKind = Literal["frequencies", "shapes", "damping", "spectrum", "tones"]
Cause = Literal["joint", "mass", "weather", "sensor", "unknown"]

NO_TIGHT_REFERENCE = "this assembly has no tight reference, so small changes go unseen"


class Finding(BaseModel):
    """Part of an assessment. No number in one is ever NaN or infinite."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Mode(Finding):
    number: int
    """The mode's place among the baseline's modes, from 1."""
    frequency_hz: float
    damping_ratio: float | None = None
    uncertainty_hz: float | None = None
    """One standard deviation of `frequency_hz`."""
    shift_ratio: float | None = None
    """Relative change from the baseline's frequency; negative is softer."""
    shape: tuple[float, ...] | None = Field(default=None, exclude_if=lambda shape: shape is None)
    """One entry for each response, in its SI unit, scaled so that the largest is 1 or -1."""
    shape_change_ratio: float | None = Field(default=None, exclude_if=lambda ratio: ratio is None)
    """The size of the shape's change from the baseline's, once the sensors' gains are taken out."""


class Torque(Finding):
    estimate_nm: float
    low_nm: float
    high_nm: float
    """With `low_nm`, the 95 % interval."""
    in_calibrated_range: bool = True


class Pattern(Finding):
    label: str
    """A label from training, two of them joined by `` + ``, or ``unknown``."""
    probability: float


class Crack(Finding):
    position_mm: float | None
    """Distance from the clamp; null when there is no crack."""
    low_mm: float | None
    high_mm: float | None
    severity: float
    depth_mm: float | None
    weak_clamp: bool
    other_positions_mm: tuple[float, ...] = ()
    """Further positions that fit about as well."""
    note: str | None = None


class Weather(Finding):
    """Where the temperature lies against those that the baseline was trained at."""

    outside_k: float
    """How far above them it is; negative below, and 0 among them."""
    margin_k: float
    """How far beyond them the baseline covers."""
    is_measured: bool
    """If not, it is what the modes' common shift would mean."""

    @property
    def stretch_ratio(self) -> float:
        """Over 1 beyond what the baseline covers."""
        return abs(self.outside_k) / self.margin_k


class Basis(Finding):
    """Which features a verdict rests on, so that later ones can be weighed against it."""

    moved: frozenset[str] = frozenset()
    """Those that it took to see the change."""
    unseen: frozenset[str] = frozenset()
    """Those of the baseline that this measurement does not show."""
    far_off: frozenset[str] = frozenset()
    """Those that look misidentified, unless they stay there."""
    weather: Weather | None = None


class Assessment(Finding):
    verdict: Verdict
    score: float | None = None
    """Distance from healthy, scaled so that 1 is the threshold; null when idle or invalid."""
    scores: dict[EvidenceKind, float] = Field(
        default_factory=dict, exclude_if=lambda scores: not scores
    )
    """The same for each kind of evidence that `auto` could weigh. `score` is the largest."""
    reason: str | None = None
    """Why the verdict is not `healthy`, in plain words."""
    cause: Cause | None = None
    """What the departure from the baseline looks like, where there is one."""
    notes: tuple[str, ...] = ()
    """Remarks that do not change the verdict, such as a level outside the trained range."""
    modes: tuple[Mode, ...] = ()
    missing_modes: tuple[int, ...] = ()
    """Numbers of the modes that have vanished."""
    changed_near: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """The responses at which the shapes changed most, if they changed and it can be told."""
    other_test: bool = Field(default=False, exclude_if=lambda is_other: not is_other)
    """Whether it is of another kind of test than the baseline's, and judged on shared modes."""
    level_rms: float | None = None
    """RMS of the reference channel, in its SI unit."""
    gain_ratio: float | None = None
    """Response per unit of reference, relative to the baseline's."""
    speed_rpm: float | None = Field(default=None, exclude_if=lambda speed: speed is None)
    """Of the machine: as stated, or else as its tones show. Absent where there is no machine."""
    torque: Torque | None = None
    pattern: Pattern | None = None
    crack: Crack | None = None
    features: dict[str, float] = Field(default_factory=dict, exclude_if=lambda named: not named)
    """A row's judged features other than natural frequencies; absent if there are none."""
    basis: Basis = Field(default=Basis(), exclude=True)

    @classmethod
    def invalid(cls, reason: str) -> Self:
        return cls(verdict="invalid", reason=reason)

    @property
    def is_judged(self) -> bool:
        """Whether it says anything about the structure."""
        return self.verdict in ("healthy", "changed")

    def series(self) -> dict[str, float]:
        """Every number that can be followed over time, by name. What is not known is left out."""
        values = {"score": self.score, "level_rms": self.level_rms, "speed_rpm": self.speed_rpm}
        if torque := self.torque:
            values["torque_nm"] = torque.estimate_nm
            values |= {"torque_low_nm": torque.low_nm, "torque_high_nm": torque.high_nm}
        values |= {f"score.{kind}": score for kind, score in self.scores.items()}
        for mode in self.modes:
            for name in ("shift_ratio", "damping_ratio", "shape_change_ratio"):
                values[f"mode_{mode.number}_{name}"] = getattr(mode, name)
        values |= {f"feature.{name}": value for name, value in self.features.items()}
        return {name: value for name, value in values.items() if value is not None}
