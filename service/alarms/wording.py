"""Results and messages in plain words: what happened, how sure we are, and what to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from boltwatch.models.assessment import Assessment
from boltwatch.models.averaging import Shift, describe_shift


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def describe_change(assessment: Assessment) -> str:
    """What changed, and all that the diagnoses add."""
    parts = [assessment.reason or "the structure differs from its baseline"]
    if torque := assessment.torque:
        parts.append(
            f"torque is about {torque.estimate_nm:.3g} N m "
            f"(95 %: {torque.low_nm:.3g} to {torque.high_nm:.3g})"
            + ("" if torque.in_calibrated_range else ", outside the calibrated range")
        )
    if pattern := assessment.pattern:
        parts.append(
            "the pattern is unlike any that was trained"
            if pattern.label == "unknown"
            else f"the pattern is '{pattern.label}' ({100 * pattern.probability:.0f} % likely)"
        )
    if crack := assessment.crack:
        if crack.position_mm is not None:
            interval = f" ({crack.low_mm:.0f} to {crack.high_mm:.0f})" if crack.high_mm else ""
            parts.append(f"a crack would lie {crack.position_mm:.0f} mm from the clamp{interval}")
        if crack.weak_clamp:
            parts.append("the clamp has weakened")
    return " ".join(map(sentence, parts))


def describe_shifts(shifts: Sequence[Shift], latest: Assessment) -> str:
    """What many segments show together, and what the diagnoses make of the latest."""
    reason = "; ".join(map(describe_shift, shifts))
    # One segment that cannot show the change cannot name its pattern or place either.
    return describe_change(Assessment(verdict="changed", reason=reason, torque=latest.torque))


Tone = Literal["info", "success", "warning", "failure"]

TEST_EVENT = "delivery.test"
RESTORE_EVENT = "store.restored"
_CALLS_TO_ACT = ("alarm.raised", "alarm.escalated", "alarm.released")


@dataclass(frozen=True)
class Note:
    """A message for people."""

    title: str
    paragraphs: list[str]
    link: str | None
    tone: Tone


def summarise(event_type: str, alarm: dict[str, Any]) -> str:
    """What and where, in that order, since a phone shows only the first words."""
    place = ", ".join(filter(None, [alarm["rig"] or "Boltwatch", alarm["location"]]))
    if event_type in _CALLS_TO_ACT:
        return f"{alarm['headline']}: {place} ({alarm['priority']} priority)"
    step = event_type.removeprefix("alarm.")
    return f"{alarm['kind'].capitalize()} alarm {step}: {place}"


def describe_certainty(score: float, false_alarms_per_month: float) -> str:
    segment = "The segment that raised it" if score > 1 else "It rests on many segments. The last"
    return (
        f"{segment} scored {score:.3g}, where 1 is the edge of healthy. "
        f"The alarm waits for enough evidence to aim at no more than "
        f"{false_alarms_per_month:g} in a month being false."
    )


def write_note(message: dict[str, Any]) -> Note:
    """Word a stored message. It bears its own time, since it may arrive days late."""
    event_type, data = message["type"], message["data"]
    tone: Tone = "success" if event_type == "alarm.cleared" and "closed_by" not in data else "info"
    if event_type in _CALLS_TO_ACT:
        tone = "warning" if data["priority"] in ("low", "medium") else "failure"
        evidence = [f"What was seen: {data['message']}", _when_it_began(data), data["certainty"]]
        paragraphs = [_where(data), f"What to do: {data['advice']}", *evidence]
    elif event_type in (TEST_EVENT, RESTORE_EVENT):
        tone = "warning" if event_type == RESTORE_EVENT else "info"
        paragraphs = [data["message"]]
    else:
        paragraphs = [_where(data), _describe_step(event_type, data), _recall(data)]
    paragraphs.append(f"At {_readable(message['timestamp'])}.")
    return Note(data["summary"], [one for one in paragraphs if one], data["url"], tone)


def _where(alarm: dict[str, Any]) -> str | None:
    """What the title has no room for. A message that the first release queued has none of it."""
    asset_id = alarm.get("asset_id")
    where = ", ".join(filter(None, [alarm.get("description"), asset_id and f"asset {asset_id}"]))
    return f"Where: {where}" if where else None


def _when_it_began(alarm: dict[str, Any]) -> str | None:
    """A logger's backlog can raise an alarm weeks after the change."""
    onset_at = alarm.get("onset_at")
    return f"The change shows in the data from {_readable(onset_at)}." if onset_at else None


def _recall(alarm: dict[str, Any]) -> str:
    headline = f"{alarm['headline']}. " if "headline" in alarm else ""
    return f"It was raised for: {headline}{alarm['message']}"


def _describe_step(event_type: str, alarm: dict[str, Any]) -> str:
    if closer := alarm.get("closed_by"):
        return f"Closed by {closer}, as the rig is no longer watched. The condition may remain."
    if event_type == "alarm.cleared":
        return f"What to do: {alarm['advice']}" if "headline" in alarm else "It has ended."
    condition = "is still present" if alarm["active"] else "has ended"
    if event_type == "alarm.shelved":
        return f"Silenced until {_readable(alarm['shelved_until'])}. The condition {condition}."
    return f"Acknowledged by {alarm['acknowledged_by']}. The condition {condition}."


def _readable(time: str) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S} UTC"
