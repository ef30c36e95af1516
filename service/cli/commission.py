"""`boltwatch commission`, `take`, `retrain`, `record` and `activate`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from boltwatch.service.cli.calling import RIG_AND_TOKEN, note_option, rig_options
from boltwatch.service.cli.following import follow_job, follow_take
from boltwatch.service.cli.terminal import say

if TYPE_CHECKING:
    from boltwatch.rest.client import Client
    from boltwatch.rest.replies import Job

_TORQUE = click.FloatRange(min=0, max=1e6)
_SEGMENTS = click.option("--segments", type=click.IntRange(min=1), help="How many to record.")
_DETECTOR = click.option("--detector", metavar="NAME", help="Default: the rig's own.")
_WAIT = click.option(
    "--wait/--no-wait",
    default=True,
    help="Wait for the outcome, which is the default. If it is not the one wanted, exit with 1.",
)
_OUTCOMES = {
    "false_alarm": "The joint alarm counts as false.",
    "true_alarm": "The joint alarm counts as true. Tighten the joint, and record that.",
    "missed": "No joint alarm had warned of it. Tighten the joint, and record that.",
    "known": "That was known. Tighten the joint, and record that.",
    "sound": "It answers no joint alarm.",
}


@click.command(epilog=RIG_AND_TOKEN)
@click.option("--torque-nm", type=_TORQUE, help="The tight torque, which a calibration needs.")
@_SEGMENTS
@click.option("--new-structure", is_flag=True, help="Keep no earlier take, as with new sensors.")
@_DETECTOR
@note_option
@_WAIT
@rig_options
def commission(client: "Client", rig: str, new_structure: bool, wait: bool, **options: Any) -> None:
    """Declare the joint tight, and learn it.

    Check every bolt first: from now on, the joint as it is counts as tight.
    """
    _see_through(client, rig, client.commission(rig, keep_takes=not new_structure, **options), wait)


@click.command(epilog=RIG_AND_TOKEN)
@click.option("--torque-nm", type=_TORQUE, help="The torque that the bolts have now.")
@click.option("--pattern", metavar="NAME", help="A name for the state, such as 'bolt 3'.")
@click.option("--tight", "healthy", is_flag=True, help="More of the tight joint.")
@_SEGMENTS
@_WAIT
@rig_options
def take(client: "Client", rig: str, wait: bool, **label: Any) -> None:
    """Record the joint in a known state, for `retrain` to learn."""
    if label["torque_nm"] is None and not (label["pattern"] or label["healthy"]):
        raise click.UsageError("give --torque-nm, --pattern or --tight")
    opened = client.record_take(rig, **label)
    if not wait:
        say(f"Take {opened.id} is open.")
        return
    ended = follow_take(client, rig, opened)
    if ended.question:
        raise click.ClickException(
            f"take {ended.id} is questioned: {ended.question}\nIt is not learned until you confirm "
            "or relabel it on the dashboard."
        )
    say(f"Take {ended.id} holds {ended.collected} segments. `boltwatch retrain` learns from it.")


@click.command(epilog=RIG_AND_TOKEN)
@_DETECTOR
@note_option
@_WAIT
@rig_options
def retrain(client: "Client", rig: str, wait: bool, **options: Any) -> None:
    """Train a new baseline on the takes, and examine it."""
    _see_through(client, rig, client.retrain(rig, **options), wait)


@click.command(epilog=f"{RIG_AND_TOKEN} A responder's will do, but for a reassembly and --learn.")
@click.argument(
    "what", type=click.Choice(["found-tight", "found-loose", "retightening", "reassembly", "note"])
)
@click.option("--learn", is_flag=True, help="With found-tight: retrain on the segments kept.")
@click.option("--torque-nm", type=_TORQUE, help="After work: the torque tightened to.")
@note_option
@_WAIT
@rig_options
def record(
    client: "Client",
    rig: str,
    what: Any,
    learn: bool,
    torque_nm: float | None,
    note: str | None,
    wait: bool,
) -> None:
    """Record an inspection of the joint, or work on it."""
    if learn and what != "found-tight":
        raise click.UsageError("--learn goes with found-tight")
    if not what.startswith("found-"):
        client.record_work(rig, what, torque_nm=torque_nm, note=note)
        say("Recorded." + (" Now commission the new assembly." if what == "reassembly" else ""))
        return
    if torque_nm is not None:
        raise click.UsageError("--torque-nm goes with retightening or reassembly")
    found: Literal["tight", "loose"] = "tight" if what == "found-tight" else "loose"
    inspection = client.record_inspection(rig, found, learn=learn, note=note)
    say(f"Recorded. {_OUTCOMES[inspection.outcome]}")
    if inspection.take and inspection.job:
        say(f"Take {inspection.take.id} holds {inspection.take.collected} of the kept segments.")
        _see_through(client, rig, inspection.job, wait)
    elif found == "tight" and (offer := client.inspections(rig).offer).segments:
        say(
            f"{offer.segments} kept segments could be learned as tight, of which {offer.changed} "
            "looked changed. To do so, repeat this with --learn."
        )


@click.command(epilog=RIG_AND_TOKEN)
@click.argument("baseline", metavar="VERSION|MODEL")
@click.option("--assembly", metavar="NAME", help="A model's name for the assembly on the rig.")
@rig_options
def activate(client: "Client", rig: str, baseline: str, assembly: str | None) -> None:
    """Score with another baseline from now on.

    A VERSION takes over even if it was held back. A MODEL file from `train` is imported, and takes
    over only if it passes its examination.
    """
    is_version = baseline.isdecimal()
    if is_version and assembly:
        raise click.UsageError("--assembly goes with a model file")
    version = int(baseline) if is_version else _import(client, rig, Path(baseline), assembly)
    stored = client.activate_baseline(rig, version)
    say(f"Baseline {version} is active on {rig}.")
    for objection in stored.review.objections if stored.review else ():
        say(f"Beware: {objection}.", err=True)


def _import(client: "Client", rig: str, model: Path, assembly: str | None) -> int:
    from boltwatch.baseline import load

    version = client.upload_baseline(rig, load(model), assembly=assembly).version
    for job in client.jobs(rig):
        if job.baseline == version:
            follow_job(client, rig, job)
    return version


def _see_through(client: "Client", rig: str, job: "Job", wait: bool) -> None:
    if not wait:
        say(f"Job {job.id} has begun. `boltwatch status` shows how it goes.")
        return
    version = follow_job(client, rig, job).baseline
    summary = next(each for each in client.baselines(rig) if each.version == version).summary
    say(f"Baseline {version} is active on {rig}, trained on {summary.records_used} records.")
    for reason, count in Counter(each.reason for each in summary.left_out).most_common(3):
        say(f"Not learned: {count} of the records ({reason})")
    if summary.modes:
        say(f"Modes: {', '.join(f'{mode.frequency_hz:.4g}' for mode in summary.modes)} Hz")
    if torques_nm := summary.torque_range_nm:
        say(f"Calibrated from {torques_nm[0]:g} to {torques_nm[1]:g} N m")
    for note in summary.notes:
        say(f"Note: {note}")
