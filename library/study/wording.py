"""Baselines and results in plain words."""

from collections.abc import Iterator

from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline


def describe_baseline(baseline: Baseline) -> Iterator[str]:
    summary = baseline.summary
    length = f" of {baseline.segment_s:g} s" if baseline.segment_s else ""
    kinds = (
        summary.kind.replace("row of", "rows of") if "row" in summary.kind else f"{summary.kind}s"
    )
    yield (
        f"Trained the {summary.detector} detector on {summary.records_used:,} {kinds}{length}, "
        f"{summary.healthy_records:,} of them healthy."
    )
    if roles := describe_channel_roles(baseline):
        yield roles
    if summary.modes:
        frequencies = ", ".join(f"{mode.frequency_hz:.5g}" for mode in summary.modes)
        yield f"Modes found: {len(summary.modes)}, at {frequencies} Hz."
    elif summary.kind != "row of features":
        yield "It follows no modes."
    if summary.assemblies:
        yield f"Assemblies with a tight reference: {', '.join(summary.assemblies)}."
    if summary.temperatures_c:
        yield "Temperatures seen: {:.3g} to {:.3g} degC.".format(*summary.temperatures_c)
    if check := summary.held_back:
        yield (
            f"Checked on the {check.records:,} latest healthy records, held out: "
            f"{check.flagged:,} flagged, highest score {check.largest_score:.2f} (the limit is 1)."
        )
    if summary.torque_range_nm:
        yield "It estimates torque from {:.3g} to {:.3g} Nm.".format(*summary.torque_range_nm)
    if "pattern" in summary.diagnoses:
        yield "It names the pattern."
    if "crack" in summary.diagnoses:
        yield "It locates cracks."
    yield from (f"Note: {note}." for note in summary.notes)


def describe_channel_roles(baseline: Baseline) -> str:
    """Empty unless the baseline is of time records."""
    choice = baseline.channels
    if not choice.is_time:
        return ""
    names = choice.names
    reference = "none" if choice.reference is None else names.pop(choice.reference)
    return f"Reference: {reference}. Response: {', '.join(names)}."


def describe_result(assessment: Assessment, place: str) -> str:
    """One line of a list."""
    score = "" if assessment.score is None else f"{assessment.score:.2f}"
    details = "; ".join(describe_findings(assessment))
    return f"{assessment.verdict:7} {score:>6} {place}" + (f": {details}" if details else "")


def describe_findings(assessment: Assessment) -> Iterator[str]:
    if torque := assessment.torque:
        beyond = "" if torque.in_calibrated_range else ", outside the calibrated range"
        yield f"{torque.estimate_nm:.3g} Nm ({torque.low_nm:.3g} to {torque.high_nm:.3g}{beyond})"
    if pattern := assessment.pattern:
        yield f"pattern {pattern.label} ({pattern.probability:.0%})"
    if (crack := assessment.crack) and crack.position_mm is not None:
        yield f"crack at {crack.position_mm:.0f} mm"
    if crack and crack.weak_clamp:
        yield "weak clamp"
    if assessment.reason:
        yield assessment.reason
    yield from assessment.notes
