"""A rig's variables, with their quality and their time."""

import json
from datetime import datetime
from typing import Any, cast

from asyncua import ua

from boltwatch.service.rigs.reading import Reading

VARIABLES = {
    "State": (ua.VariantType.String, "The rig's state, in one word."),
    "Reason": (ua.VariantType.String, "Why it is in that state."),
    "Score": (ua.VariantType.Double, "The distance from healthy, where 1 is the threshold."),
    "TorqueNm": (ua.VariantType.Double, "The estimate of the bolts' torque, in N m."),
    "TorqueLowNm": (ua.VariantType.Double, "The low end of its 95 % interval."),
    "TorqueHighNm": (ua.VariantType.Double, "The high end of its 95 % interval."),
    "JointAlarm": (ua.VariantType.Boolean, "Whether the joint has changed."),
    "ActiveAlarms": (ua.VariantType.String, "The kinds of alarm that stand, between commas."),
    "UnacknowledgedAlarms": (ua.VariantType.Int32, "How many alarms wait to be acknowledged."),
}
_TORQUES = {"TorqueNm": "estimate_nm", "TorqueLowNm": "low_nm", "TorqueHighNm": "high_nm"}
_VERDICTS = ("alarm", "warning", "healthy")
"""The states that say something of the joint."""
_WHY_NOT_JUDGED = {
    "fault": ua.StatusCodes.BadDeviceFailure,
    "stale": ua.StatusCodes.BadNoCommunication,
    "stopped": ua.StatusCodes.BadOutOfService,
    "idle": ua.StatusCodes.BadOutOfService,
    "commissioning": ua.StatusCodes.BadWaitingForInitialData,
}
_GOOD = ua.StatusCodes.Good


def unknown_values(reason: str, now: datetime) -> dict[str, ua.DataValue]:
    values = {
        name: _value(name, None, ua.StatusCodes.BadNoCommunication, now) for name in VARIABLES
    }
    return values | {"Reason": _value("Reason", reason, ua.StatusCodes.Uncertain, now)}


def known_values(reading: Reading, now: datetime) -> dict[str, ua.DataValue]:
    health = json.loads(reading.document)
    latest = health["latest"] or {}
    measured_at = datetime.fromisoformat(latest["time"]) if latest else now
    measured = _GOOD
    if not reading.is_judged:
        measured = _WHY_NOT_JUDGED.get(reading.state, ua.StatusCodes.BadNoData)
    torque = latest.get("torque") or {}
    estimated = measured
    if reading.is_judged and torque and not torque["in_calibrated_range"]:
        estimated = ua.StatusCodes.UncertainEngineeringUnitsExceeded
    # A Bad value is null, and the words that say what is wrong must still be readable.
    worded = _GOOD if reading.state in _VERDICTS else ua.StatusCodes.Uncertain
    active = sorted({alarm["kind"] for alarm in health["alarms"] if alarm["active"]})
    waiting = sum(alarm["state"] in ("unacknowledged", "returned") for alarm in health["alarms"])
    is_loose = "joint" in active
    entries = [
        ("State", reading.state, worded, now),
        ("Reason", health["reason"], worded, now),
        ("Score", latest.get("score"), measured, measured_at),
        *((name, torque.get(key), estimated, measured_at) for name, key in _TORQUES.items()),
        # An alarm stands without fresh data, but its absence then means nothing.
        ("JointAlarm", is_loose, _GOOD if is_loose else measured, now),
        ("ActiveAlarms", ",".join(active), _GOOD if active else worded, now),
        ("UnacknowledgedAlarms", waiting, _GOOD if waiting else worded, now),
    ]
    return {entry[0]: _value(*entry) for entry in entries}


def _value(name: str, value: Any, code: int, time: datetime) -> ua.DataValue:
    status = ua.StatusCode(ua.UInt32(code))
    if value is None and not status.is_bad():
        status = ua.StatusCode(ua.UInt32(ua.StatusCodes.BadNoData))
    variant = ua.Variant() if status.is_bad() else ua.Variant(value, VARIABLES[name][0])
    return ua.DataValue(variant, status, SourceTimestamp=cast(ua.DateTime, time))
