"""Each plot draws the numbers that it was given, on the axes that it was given."""

import io
from itertools import pairwise

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import boltwatch as bw
from boltwatch.report import figures
from tests.library.test_estimators import BEAM, SHAPES


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.add_subplot()
    figure.savefig(io.BytesIO(), format="raw", dpi=20)


def drawn(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return line.get_xydata().T


def test_a_long_record_keeps_its_one_spike(ax):
    samples = np.zeros((2, 10**6))
    samples[1, 123_456] = 3
    record = bw.Record.from_array(samples, 1000, names=["a$x^$", "tip"], units="N")
    assert bw.plot_record(record, channel="tip", ax=ax) is ax
    times_s, values = drawn(ax, "tip")
    assert len(values) < 5000 and values.max() == 3 and ax.get_ylabel() == "tip [N]"
    assert times_s[values.argmax()] == pytest.approx(123.456, abs=0.5)
    ax.clear()
    assert bw.plot_record(record, ax=ax).get_yticklabels()[1].get_text() == "tip\n±3 N"


@pytest.mark.parametrize(
    ("show", "expected"), [("magnitude", [20, 0]), ("phase", [-90, 180]), ("coherence", [1, 0.5])]
)
def test_a_response_is_drawn_in_decibels_and_degrees(ax, show, expected):
    values, coherence = np.array([[-10j, -1]]), np.array([[1, 0.5]])
    curve = bw.FrequencyRecord((bw.Channel("tip"),), np.array([1.0, 2.0]), values, coherence)
    assert bw.plot_frequency_response(curve, show, ax=ax) is ax
    assert drawn(ax, "tip")[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("units", "label", "first"),
    [
        (("m/N", "m/N"), "Magnitude [dB re m/N]", "a"),
        (("m/N", "Pa/N"), "Magnitude [dB]", "a [m/N]"),
    ],
)
def test_a_unit_stands_on_the_axis_or_else_in_the_legend(ax, units, label, first):
    curve = bw.FrequencyRecord(tuple(map(bw.Channel, "ab", units)), np.r_[1.0, 2], np.ones((2, 2)))
    bw.plot_frequency_response(curve, ax=ax)
    assert (ax.get_ylabel(), ax.lines[0].get_label()) == (label, first)


def test_modes_are_drawn_by_damping_and_by_shape(ax):
    modes = bw.identify(BEAM.struck(np.random.default_rng(0)))
    points = bw.plot_modes(modes, ax=ax).lines[0].get_xydata()
    assert points == pytest.approx(np.array([[40, 1], [110, 1], [230, 1]]), rel=0.03)
    ax.clear()
    shape = bw.plot_modes(modes[2:], "shapes", ax=ax).lines[0].get_ydata()
    assert list(shape) == pytest.approx(SHAPES[:, 2], abs=0.01)


def test_a_loose_record_leaves_the_healthy_band(ax, baseline, paths):
    assert bw.plot_baseline(baseline, paths[-1], channel="tip", ax=ax) is ax
    top = baseline.score(paths[-1]).modes[-1]
    for label, true_hz in (
        ("record", top.frequency_hz),
        ("healthy", top.frequency_hz / (1 + top.shift_ratio)),
    ):
        frequencies_hz, levels_db = drawn(ax, label)
        near = np.abs(frequencies_hz - true_hz) < 60
        assert frequencies_hz[near][levels_db[near].argmax()] == pytest.approx(true_hz, abs=4)


def test_scores_are_drawn_in_order_with_the_invalid_ones(ax, baseline, paths):
    results = baseline.score_all([paths[0], "absent.tdms", paths[-1]])
    assert bw.plot_scores(results, ax=ax) is ax
    assert drawn(ax, "changed").tolist() == [[3], [results[2].score]]
    assert (drawn(ax, "healthy")[0, 0], drawn(ax, "invalid")[0, 0]) == (1, 2)


def test_an_evaluation_is_drawn_by_subject(ax, evaluation):
    assert bw.plot_evaluation(evaluation, ax=ax) is ax
    assert drawn(ax, "healthy")[1].max() < 1 < drawn(ax, "damaged")[1].min()
    ax.clear()
    true_nm, estimates_nm = bw.plot_evaluation(evaluation, "torque", ax=ax).lines[0].get_data()
    assert estimates_nm == pytest.approx(true_nm, abs=0.1)


def test_without_axes_a_plot_opens_a_figure_and_a_refusal_opens_none(baseline, evaluation, paths):
    pyplot.switch_backend("agg")
    spectrum = bw.frequency_response(paths[0], reference="none")
    for call, message in [
        (lambda: bw.plot_frequency_response(spectrum, "phase"), "no phase"),
        (lambda: bw.plot_frequency_response(spectrum, "gain"), "show must be one of"),
        (lambda: bw.plot_record(paths[0], channel="root"), "no channel 'root'"),
        (lambda: bw.plot_record(bw.FeatureRecord({"f1_hz": 1})), "no signal to plot"),
        (lambda: bw.plot_modes(bw.identify(paths[:8]), "shapes"), "two or more responses"),
        (lambda: bw.plot_scores([]), "one or more results"),
        (lambda: bw.plot_evaluation(evaluation, method="best"), "method must be one of 'auto'"),
        (lambda: bw.plot_evaluation(evaluation, "modes", mode=0), "mode must be one of"),
    ]:
        with pytest.raises(bw.BadInputError, match=message):
            call()
    assert not pyplot.get_fignums()
    figure = bw.plot_baseline(baseline).figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)


@pytest.mark.parametrize("subject", ["responses", "modes", "damping"])
def test_the_reports_tick_labels_keep_a_letter_apart(evaluation, subject):
    with figures.drawn(evaluation, subject) as figure:
        figure.draw_without_rendering()
        for axes in figure.axes:
            low, high = axes.get_xlim()
            shown = [
                each for each in axes.get_xticklabels() if low <= each.get_position()[0] <= high
            ]
            boxes = [each.get_window_extent() for each in shown]
            assert len(boxes) >= 2
            assert min(after.x0 - before.x1 for before, after in pairwise(boxes)) > boxes[0].height
