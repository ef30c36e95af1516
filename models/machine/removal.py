"""Take tones out of unwindowed spectra.

However a tone wanders, it stays within a band of lines. What it leaks beyond comes from its being
cut off at the record's ends, and is a short series in 1 / (distance from the tone). That series is
fitted to the band's flanks and subtracted from every line. The band itself is given up.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats, Indices, Mask
from boltwatch.models.machine.spikes import LineRuns, Spikes, Survey

LEAKING_CONTRAST, MOST_LEAKING = 100.0, 24
"""A lower spike leaks less than the background holds, even into its flanks."""
TERM_SHARES = (0.5, 0.15, 0.05)
"""The power expected of each term at the band's edge, over the most that the first can have."""
TERMS = len(TERM_SHARES)
FLANK_LINES, FLANK_WIDTHS = 20, 2
"""On each side of a band, spread ever more thinly over so many of its widths."""
RIDGE = 1e-9
CHUNK_LINES, NEGLIGIBLE = 2048, 1e-3
"""So many lines are worked on at once, without the terms that add less than this share of the
background's power to them."""


@dataclass(frozen=True, eq=False)
class _Series:
    """Terms (reach / (line - centre)) ** power, in order of rising power."""

    centres: Floats
    reaches: Floats
    powers: Indices

    def at(self, lines: NDArray[np.floating], chosen: Mask | slice = slice(None)) -> NDArray[Any]:
        """Shape (terms, lines), in the precision of `lines`."""
        terms: NDArray[Any] = lines - self.centres[chosen, None].astype(lines.dtype)
        np.divide(self.reaches[chosen, None].astype(lines.dtype), terms, out=terms)
        squares, cubes = self.powers[chosen].searchsorted([2, 3])
        terms[squares:cubes] **= 2
        terms[cubes:] *= terms[cubes:] ** 2
        return terms


def usable_lines(length: int, *spoiled: LineRuns) -> Mask:
    usable = np.ones(length, np.bool_)
    for bands in spoiled:
        usable[bands.lines] = False
    return usable


def subtract_leakage(
    spectra: NDArray[np.inexact], survey: Survey, tones: Spikes, usable: Mask
) -> None:
    """In place. The spectra start at 0 Hz."""
    tallest = np.argsort(-tones.contrasts)[:MOST_LEAKING]
    tones = tones.take(tallest[tones.contrasts[tallest] > LEAKING_CONTRAST])
    if not len(tones):
        return
    flanks = _flanks(tones, usable)
    noises = np.repeat(survey.background[flanks].mean(axis=1), flanks.shape[1])
    flanks = flanks.ravel()
    # Each tone has a mirror image below 0 Hz, of which only the first term reaches so far.
    count = len(tones)
    centres, reaches = tones.centres_hz / survey.spacing_hz, tones.widths / 2
    # Right on a line, in single precision, one would divide by zero.
    centres[centres.astype(np.float32) % 1 == 0] *= 1 + 1e-6
    series = _Series(
        np.concatenate([-centres, *[centres] * TERMS]),
        np.concatenate([-reaches, *[reaches] * TERMS]),
        np.array([1, *range(1, TERMS + 1)]).repeat(count),
    )
    terms = series.at(flanks.astype(np.float64))
    basis, images = terms[count:], np.zeros((TERMS * count, len(flanks)))
    images[:count] = terms[:count]
    # A tone's power bounds its leakage, so that a modest one takes little of a mode along.
    edge_powers = tones.sum(survey.total[tones.lines]) / (np.pi * reaches) ** 2
    priors = np.outer(TERM_SHARES, edge_powers).ravel()
    # The jump between the record's ends also adds one real number to every line. It is small,
    # but exceeds the valleys, where the other terms would bend to follow it.
    jump_power = edge_powers @ (np.pi * reaches / len(usable)) ** 2
    seen = spectra[:, flanks]
    with_jump = np.vstack([basis + images, np.ones(len(flanks))])
    real = _fit(seen.real, with_jump, noises, np.append(priors, jump_power))
    factors = real[:, :-1] + 1j * _fit(seen.imag, basis - images, noises, priors)
    spectra -= real[:, -1:].astype(np.float32)
    _subtract(spectra, survey, series, np.hstack([factors[:, :count].conj(), factors]))


def _fit(seen: Floats, basis: Floats, noises: Floats, priors: Floats) -> Floats:
    """Each channel's factors of the terms, from its flanks. `noises` and `priors` are powers."""
    weighted = basis / noises
    normal = weighted @ basis.T
    normal += np.diag(1 / priors + RIDGE * normal.diagonal())
    return np.asarray(np.linalg.solve(normal, weighted @ seen.T).T, np.float64)


def _flanks(tones: LineRuns, usable: Mask) -> Indices:
    """Shape (tones, lines)."""
    kept = np.flatnonzero(usable[1:]) + 1
    steps = np.arange(FLANK_LINES)
    offsets = steps + (FLANK_WIDTHS * tones.widths[:, None] * (steps / FLANK_LINES) ** 2).astype(
        np.intp
    )
    above = np.searchsorted(kept, tones.firsts)[:, None]
    return kept.take(np.hstack([above - 1 - offsets, above + offsets]), mode="clip")


def _subtract(spectra: NDArray[Any], survey: Survey, series: _Series, factors: Complexes) -> None:
    firsts = np.arange(0, spectra.shape[1], CHUNK_LINES)
    distances = np.abs(series.centres - firsts[:, None] - CHUNK_LINES / 2) - CHUNK_LINES / 2
    nearness = 1 / np.maximum(distances / np.abs(series.reaches), 1)
    greatest = survey.weights @ np.abs(factors) ** 2 * nearness ** (2 * series.powers)
    matter = greatest > NEGLIGIBLE * np.minimum.reduceat(survey.background, firsts)[:, None]
    parts = np.vstack([factors.real, factors.imag]).astype(np.float32)
    for first, chosen in zip(firsts, matter, strict=True):
        if chosen.any():
            chunk = spectra[:, first : first + CHUNK_LINES]
            lines = np.arange(first, first + chunk.shape[1], dtype=np.float32)
            leakage = parts[:, chosen] @ series.at(lines, chosen)
            chunk.real -= leakage[: len(chunk)]
            chunk.imag -= leakage[len(chunk) :]


def fill_in(spectra: NDArray[np.inexact], usable: Mask) -> None:
    """In place, give each spoiled line the values of its mirror image in the nearer flank."""
    kept, spoiled = np.flatnonzero(usable), np.flatnonzero(~usable)
    above = np.searchsorted(kept, spoiled)
    down = np.where(above > 0, spoiled - kept.take(above - 1, mode="clip"), len(usable))
    up = np.where(above < len(kept), kept.take(above, mode="clip") - spoiled, len(usable))
    sources = np.where(down <= up, above - down, above + up - 1)
    spectra[:, spoiled] = spectra[:, kept.take(sources, mode="clip")]
