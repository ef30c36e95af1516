"""A rig's spectrum, now or in the past, and its waterfall over a span."""

from datetime import datetime
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from numpy.typing import NDArray
from pydantic import Field

from boltwatch.records.errors import BadInputError
from boltwatch.service.api.parameters import ThePost, TheRig, Viewer
from boltwatch.service.api.plot_values import PlotValues, plot_values
from boltwatch.service.api.routes.history import Span
from boltwatch.service.store.paging import Stored, Time
from boltwatch.service.store.snapshots import spectrum_before, spread_spectra

router = APIRouter(prefix="/rigs/{rig}", tags=["history"])


class Spectrum(Stored):
    time: datetime
    """When its segment was acquired."""
    baseline: int | None
    """The version that judged that segment; null if none did, or that is not known."""
    channels: list[str]
    frequencies_hz: PlotValues
    magnitudes: list[PlotValues]
    """For each channel, response over reference in SI units; with no reference, the response."""
    coherences: list[PlotValues]
    """Empty unless it was estimated from a record with a reference."""


@router.get("/spectrum")
def read_rig_spectrum(_: Viewer, post: ThePost, at: Time | None = None) -> Spectrum | None:
    """The latest spectrum, or the kept one nearest to `at`, however far off; null if none."""
    spectrum = post.spectra.nearest(at)
    if spectrum is None:
        return None
    return Spectrum(
        time=spectrum.time,
        baseline=spectrum.baseline,
        channels=spectrum.channels,
        frequencies_hz=plot_values(spectrum.frequencies_hz),
        magnitudes=list(map(plot_values, spectrum.magnitudes)),
        coherences=list(map(plot_values, spectrum.coherences)),
    )


class WaterfallSpan(Span, frozen=True):
    channel: str | None = None
    """By default, the first of the span's newest spectrum."""
    low_hz: float = Field(default=0, ge=0, le=1e9)
    high_hz: float = Field(default=1e9, gt=0, le=1e9)
    """With `low_hz`, the band. It is narrowed to what the spectra cover."""
    spectra: int = Field(default=120, ge=1, le=300)
    """The span is cut into so many equal parts, and each gives one spectrum if it has any."""
    lines: int = Field(default=400, ge=2, le=1000)
    with_previous: bool = False
    """Begin with the last spectrum from before the span, so that a plot need not begin blank."""


class Waterfall(Stored):
    channel: str | None = None
    times_s: list[float] = Field(default_factory=list)
    """Seconds since 1970, oldest first."""
    frequencies_hz: PlotValues = Field(default_factory=list)
    """The middles of equal bands."""
    magnitudes_db: list[PlotValues] = Field(default_factory=list)
    """For each time, the peak in each band, in dB re 1 in SI units; null where there is none."""


@router.get("/waterfall")
def read_waterfall(_: Viewer, rig: TheRig, span: Annotated[WaterfallSpan, Query()]) -> Waterfall:
    """One channel's kept spectra over a span, on common frequencies."""
    if span.low_hz >= span.high_hz:
        raise BadInputError("low_hz must be below high_hz")
    since, until = span.ends(rig.clock())
    with rig.database.read() as connection:
        kept = list(spread_spectra(connection, rig.id, since, until, span.spectra))
        if span.with_previous and (previous := spectrum_before(connection, rig.id, since)):
            kept.insert(0, previous)
    if not kept:
        return Waterfall(channel=span.channel)
    channel, known = span.channel or kept[-1].channels[0], ", ".join(kept[-1].channels)
    if not (kept := [spectrum for spectrum in kept if channel in spectrum.channels]):
        raise BadInputError(f"this span has no channel {channel!r}: it has {known}")
    low_hz = max(span.low_hz, min(float(spectrum.frequencies_hz[0]) for spectrum in kept))
    high_hz = min(span.high_hz, max(float(spectrum.frequencies_hz[-1]) for spectrum in kept))
    if low_hz >= high_hz:
        return Waterfall(channel=channel)
    edges_hz = np.linspace(low_hz, high_hz, span.lines + 1)
    peaks_db = (
        _peaks_db(one.frequencies_hz, one.magnitudes[one.channels.index(channel)], edges_hz)
        for one in kept
    )
    return Waterfall(
        channel=channel,
        times_s=[spectrum.time.timestamp() for spectrum in kept],
        frequencies_hz=plot_values((edges_hz[:-1] + edges_hz[1:]) / 2),
        magnitudes_db=[plot_values(row.round(1)) for row in peaks_db],
    )


def _peaks_db(
    lines_hz: NDArray[np.float32], magnitudes: NDArray[np.float32], edges_hz: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A band that holds no line takes its level from the lines on either side."""
    levels_db = 20 * np.log10(np.where(magnitudes > 0, magnitudes, np.nan))
    middles_hz = (edges_hz[:-1] + edges_hz[1:]) / 2
    peaks_db = np.interp(middles_hz, lines_hz, levels_db, left=np.nan, right=np.nan)
    is_inside = (edges_hz[0] <= lines_hz) & (lines_hz < edges_hz[-1])
    np.fmax.at(peaks_db, np.digitize(lines_hz[is_inside], edges_hz) - 1, levels_db[is_inside])
    return np.asarray(peaks_db)
