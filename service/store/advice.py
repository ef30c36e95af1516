"""What each alarm means to whoever is on shift: what is wrong, and what to do about it."""

from typing import NamedTuple

from boltwatch.models.assessment import Assessment
from boltwatch.service.config.asset import Asset


class Words(NamedTuple):
    headline: str
    advice: str
    afterwards: str = "Nothing more."
    """What to do once it has cleared, which a stop or a reset may also bring about."""


_SEE_THAT_IT_RUNS = "See that the rig is running: a stopped rig is not watched."
_CHECK_BOLTS = "Record what you found, and then any retightening."
_CHANGE = Words(
    "Structure has changed",
    "Look for loose bolts, cracks, parts added or missing, and a sensor that has moved. "
    + _CHECK_BOLTS,
    "Record any work that was done. If there was none, check the bolts at the next chance, since "
    "a joint does not tighten itself.",
)
_LOOSENING = _CHANGE._replace(
    headline="Joint may be loose",
    advice=f"Make the machine safe, and check the torque of the joint's bolts. {_CHECK_BOLTS}",
)
_CRACK = _CHANGE._replace(
    headline="Beam may be cracked",
    advice="Inspect the beam for a crack, and check its clamp. Record any work done.",
)
_OF_SYSTEM = {
    "conditions": Words(
        "Temperature seems outside the learned range",
        "This can wait for the day shift. Check the temperature and the clamp. If all is tight, "
        "record that, and have an operator train again with segments from now as well.",
    ),
    "sensor": Words(
        "Sensor signal is unusable",
        "Check the sensors, their cables and their mounting. This says nothing about the joint, "
        "which is not being judged.",
    ),
    "thermometer": Words(
        "Thermometer has failed",
        "Check the thermometer, its cable and its module. The joint is judged without it "
        "meanwhile.",
    ),
    "device": Words(
        "Measuring device has failed",
        "Check the chassis, its power and its cable; `boltwatch doctor` tests them. The joint is "
        "not being watched.",
        _SEE_THAT_IT_RUNS,
    ),
    "shaker": Words(
        "Shaker has stopped",
        "Look at the rig. When it is safe, have an operator reset any abort and start the shaker. "
        "Until then the joint is not watched.",
        _SEE_THAT_IT_RUNS,
    ),
    "stale": Words(
        "No fresh data",
        "Check that the rig's computer or logger is on, and can reach the service. The joint is "
        "not being watched.",
        _SEE_THAT_IT_RUNS,
    ),
    "baseline": Words(
        "Baseline cannot be used",
        "Have an operator activate another baseline, restore a backup, or commission the tight "
        "joint. Until then the joint is not judged.",
    ),
    "unwatched": Words(
        "Rig is missing from the configuration",
        "Nothing watches this joint now. Have an operator put the rig back in the file, give its "
        "new name `renamed_from`, or retire it with `retired = true`.",
        _SEE_THAT_IT_RUNS,
    ),
    "disk": Words("Storage is running short", "Free disk space or raise the storage budget."),
    "delivery": Words(
        "Messages are not getting through",
        "Watch the dashboard for alarms. Read the delivery log, and mend the target or its "
        "address.",
    ),
    "bridge": Words(
        "Control system is not being told",
        "Watch the dashboard, since the rigs are still judged. Check the broker, the network and "
        "the settings.",
    ),
}


def words_for(kind: str, result: Assessment | None, asset: Asset) -> Words:
    """The site's instructions and torque are about the bolts, so only a joint alarm has them."""
    if kind != "joint":
        return _OF_SYSTEM[kind]
    words = _what_it_looks_like(result)
    advice = asset.instructions or words.advice
    if asset.target_torque_nm:
        gap = "\n" if asset.instructions else " "
        advice += f"{gap}The target torque is {asset.target_torque_nm:g} N m."
    return words._replace(advice=advice)


def _what_it_looks_like(result: Assessment | None) -> Words:
    # Where only many segments together show a change, the last cannot name its cause.
    if result is None or result.verdict != "changed":
        return _CHANGE
    if result.crack and result.crack.position_mm is not None:
        return _CRACK
    is_clamp_weak = result.crack and result.crack.weak_clamp
    return _LOOSENING if result.cause == "joint" or is_clamp_weak else _CHANGE
