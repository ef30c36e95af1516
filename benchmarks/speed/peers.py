"""CPU per segment beside pyFRF and sdypy-EMA, on the same files, with the answers compared."""

import io
import time
from contextlib import redirect_stderr

import numpy as np
import pyFRF
from scipy.io import wavfile
from sdypy import EMA

from benchmarks.speed.rig import calibrated_baseline, records
from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.models.channels import arrange
from boltwatch.models.extraction.spectral import scaled
from boltwatch.models.modal.tracking import track_modes
from boltwatch.models.signal.spectra import SpectralSettings, estimate_response, low_lines
from boltwatch.study.batch import Batch

BLOCK = 8192
BAND_HZ = (10, 2000)
ROUNDS = 5
OTHER_FILES = ((0.8, "wav"), (0.8, "tdms"), (0.1, "wav"))
"""Torques and formats: tight, and so loose that the modes must be sought."""


def cpu_ms(work, inputs):
    """The median over rounds of the mean time for one input."""
    rounds = []
    for _ in range(ROUNDS):
        began_s = time.process_time()
        answers = [work(one) for one in inputs]
        rounds.append(1000 * (time.process_time() - began_s) / len(inputs))
    return float(np.median(rounds)), answers


def peer_response(samples, sample_rate_hz):
    frf = pyFRF.FRF(
        int(sample_rate_hz),
        exc=samples[0],
        resp=samples[1],
        exc_type="f",
        resp_type="d",  # So that it gives the plain ratio, with no integration.
        window="hann",
        nperseg=BLOCK,
        noverlap=BLOCK // 2,
        fft_len=BLOCK,
    )
    return frf.get_f_axis(), frf.get_H1().ravel(), np.abs(frf.get_coherence()).ravel()


def peer_modes(path, approximate_hz):
    """The peers are told where the modes are, and give no verdict or torque."""
    sample_rate_hz, samples = wavfile.read(path)
    frequencies_hz, response, _ = peer_response(samples.T, sample_rate_hz)
    model = EMA.Model(
        response, frequencies_hz, lower=BAND_HZ[0], upper=BAND_HZ[1], pol_order_high=40
    )
    model.get_poles(method="lscf", show_progress=False)
    model.select_closest_poles(approximate_hz)
    return model.nat_freq


def verdicts_ms(baseline, paths):
    """Each round is a new batch, since one that has met a record leaves it out of its means."""
    all_ms, (results,) = cpu_ms(lambda each: list(Batch(baseline).score(each)), [paths])
    return all_ms / len(paths), results


def print_limit(baseline, paths, whole_ms, peers_ms):
    """What reading and the FFT cost by themselves, which no verdict can do without."""
    reading_ms, segments = cpu_ms(read_record, paths)
    count = int(baseline.extractor.source.spectra.highest_hz * segments[0].duration_s) + 1
    fft_ms, _ = cpu_ms(lambda one: low_lines(one.samples, count), segments)
    print_shares(whole_ms, {"reading": reading_ms, "the FFT": fft_ms})
    print(f"  those two alone would be {peers_ms / (reading_ms + fft_ms):.0f}x")


def print_judging(baseline, paths, whole_ms):
    """The two largest parts of the rest."""
    extractor, segments = baseline.extractor, list(map(read_record, paths))
    spectra = [extractor.source.lines(baseline.channels.arrange(each)) for each in segments]
    fit_ms, _ = cpu_ms(
        lambda one: track_modes(scaled(one, extractor.scales), extractor.modes), spectra
    )
    weighing_ms, _ = cpu_ms(baseline.judge, list(map(baseline.extract, segments)))
    print_shares(whole_ms, {"the modal fit": fit_ms, "weighing, with torque,": weighing_ms})


def print_shares(whole_ms, parts_ms):
    for name, part_ms in parts_ms.items():
        print(f"  {name} takes {part_ms:.2f} ms, or {part_ms / whole_ms:.0%}")


def compare_file_to_verdict(baseline, paths):
    approximate_hz = [mode.frequency_hz for mode in baseline.summary.modes]
    ours_ms, ours = verdicts_ms(baseline, paths)
    peers_ms, theirs = cpu_ms(lambda path: peer_modes(path, approximate_hz), paths)
    ours_hz = np.median([[mode.frequency_hz for mode in one.modes] for one in ours], axis=0)
    theirs_hz = np.median(theirs, axis=0)
    print(f"File to verdict: {ours_ms:.2f} ms against {peers_ms:.0f} ms, {peers_ms / ours_ms:.0f}x")
    is_found = theirs_hz > 0
    difference = np.abs(ours_hz[is_found] / theirs_hz[is_found] - 1).max()
    print(f"  the peers find {is_found.sum()} of our {len(ours_hz)} modes, within {difference:.3%}")
    assert difference < 0.002
    print_limit(baseline, paths, ours_ms, peers_ms)
    print_judging(baseline, paths, ours_ms)


def compare_response(segments):
    rate_hz = segments[0].sample_rate_hz
    settings = SpectralSettings(block_s=BLOCK / rate_hz, highest_hz=BAND_HZ[1])
    ours_ms, ours = cpu_ms(lambda one: estimate_response(arrange(one, "0"), settings), segments)
    peers_ms, theirs = cpu_ms(lambda one: peer_response(one.samples, rate_hz), segments)
    frequencies_hz, response, coherence = theirs[0]
    band = (frequencies_hz >= BAND_HZ[0]) & (frequencies_hz <= BAND_HZ[1])
    own = np.searchsorted(ours[0].frequencies_hz, frequencies_hz[band])
    response_error = np.abs(ours[0].values[0, own] / response[band] - 1).max()
    coherence_error = np.abs(ours[0].coherence[0, own] - coherence[band]).max()
    print(
        f"H1 and coherence: {ours_ms:.2f} ms against {peers_ms:.1f} ms, {peers_ms / ours_ms:.1f}x"
    )
    print(f"  H1 differs by at most {response_error:.1e}, and coherence by {coherence_error:.1e}")
    assert max(response_error, coherence_error) < 0.005


def written(segments, folder, suffix):
    paths = [folder / f"{index}.{suffix}" for index in range(len(segments))]
    for record, path in zip(segments, paths, strict=True):
        write_record(record, path)
    return paths


def run(folder):
    segments = records(20, seed=100, torque_nm=0.5)
    baseline = calibrated_baseline()
    with redirect_stderr(io.StringIO()):  # The peers draw progress bars.
        compare_file_to_verdict(baseline, written(segments, folder, "wav"))
    for torque_nm, suffix in OTHER_FILES:
        paths = written(records(20, seed=100, torque_nm=torque_nm), folder, suffix)
        print(f"  at {torque_nm} N m, from {suffix}: {verdicts_ms(baseline, paths)[0]:.2f} ms")
    compare_response(segments)
