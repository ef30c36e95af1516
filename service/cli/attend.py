"""`boltwatch status`, `acknowledge` and `maintenance`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.calling import RIG_AND_TOKEN, note_option, rig_options, service_options
from boltwatch.service.cli.terminal import say
from boltwatch.service.errors import RefusalError

if TYPE_CHECKING:
    from boltwatch.rest.client import Client
    from boltwatch.rest.replies import Alarm, Health

_CONDITIONS = {
    "temperature_c": ("Temperature", " °C"),
    "level_rms": ("Level", " RMS"),
    "speed_rpm": ("Speed", " rpm"),
}


@click.command(epilog="BOLTWATCH_TOKEN must hold a token of any role but a worker's.")
@click.argument("rig", required=False)
@click.option("--json", "as_json", is_flag=True, help="One line for each rig: its health.")
@click.option("--check", is_flag=True, help="Exit with 1 unless each rig is healthy or idle.")
@service_options
def status(client: "Client", rig: str | None, as_json: bool, check: bool) -> None:
    """Show how every rig is, worst first, or one RIG in full."""
    healths = [client.health(rig)] if rig else client.rigs()
    for health in healths:
        if as_json:
            click.echo(health.model_dump_json())
            continue
        standing = [alarm for alarm in health.alarms if alarm.active]
        # The state is that of the joint alarm, if there is one.
        leading = min(standing, key=lambda alarm: alarm.kind != "joint", default=None)
        say(f"{health.rig}: {health.state}. {f'{leading.headline}.' if leading else health.reason}")
        _list(_call_to_act(health, leading))
        _list([*_facts(health), *(_history(client, health) if len(healths) == 1 else ())])
    shown = {health.rig for health in healths}
    others = [] if rig else [alarm for alarm in client.alarms() if alarm.rig not in shown]
    for alarm in () if as_json else others:
        owner = f"{alarm.rig}, which is not watched" if alarm.rig else "The service"
        say(f"{owner}: {alarm.headline}{'' if alarm.active else ', which has ended'}.")
        _list([("What to do", alarm.advice), (f"Alarm {alarm.id}", _describe(alarm))])
    is_rig_lost = any(alarm.rig and alarm.active for alarm in others)
    if check and (is_rig_lost or any(one.state not in ("healthy", "idle") for one in healths)):
        raise SystemExit(1)


def _list(details: Iterable[tuple[str, str]]) -> None:
    for label, text in details:
        for place, line in enumerate(text.splitlines()):
            say(f"  {'' if place else label:<12} {line}")


def _call_to_act(health: "Health", leading: "Alarm | None") -> Iterator[tuple[str, str]]:
    asset = health.asset_id and f"asset {health.asset_id}"
    yield "Where", ", ".join(filter(None, [health.location, health.description, asset]))
    if leading:
        yield "What to do", leading.advice
        for other in health.alarms:
            if other.active and other is not leading:
                yield "Also", f"{other.headline}. {other.advice}"
        yield "Now", health.reason


def _facts(health: "Health") -> Iterator[tuple[str, str]]:
    if (latest := health.latest) and latest.score is not None:
        when = f"{latest.time:%Y-%m-%d %H:%M:%S} UTC"
        yield "Score", f"{latest.score:.2f} at {when}, by baseline {latest.baseline}"
        if torque := latest.torque:
            interval = f"{torque.low_nm:.3g} to {torque.high_nm:.3g}"
            yield "Torque", f"{torque.estimate_nm:.3g} N m (95 %: {interval})"
    if health.acquisition and (hits := health.acquisition.hits):
        yield "Hammer", hits.text
    if health.acquisition and (sine_pass := health.acquisition.sine_pass):
        yield "Sine", sine_pass.text
    for alarm in health.alarms:
        yield f"Alarm {alarm.id}", _describe(alarm)
    if take := health.take:
        yield f"Take {take.id}", f"{take.collected} of {take.wanted} segments"
    elif health.training:
        yield "Training", "under way"
    elif health.baseline and health.training_error:
        yield "Training", f"failed, so baseline {health.baseline} stays: {health.training_error}"
    elif health.baseline and health.held_back:
        yield "Training", health.held_back


def _history(client: "Client", health: "Health") -> Iterator[tuple[str, str]]:
    if health.baseline is None:
        return
    coverage, inspections = client.coverage(health.rig), client.inspections(health.rig)
    for name, (label, unit) in _CONDITIONS.items():
        condition = getattr(coverage, name)
        covered, met = _span(condition.covered, unit), _span(condition.met, unit)
        if condition.covered or condition.met:
            yield label, f"covers {covered}; has met {met}{', beyond it' * condition.is_exceeded}"
    if any((counts := inspections.outcomes).values()):
        alarms = f"{counts['false_alarm']} false and {counts['true_alarm']} true"
        days = f"{inspections.watched_days:.1f} days"
        yield "Inspections", f"alarms: {alarms}, and {counts['missed']} missed, in {days}"


def _span(ends: tuple[float, float] | None, unit: str) -> str:
    return f"{ends[0]:.4g} to {ends[1]:.4g}{unit}" if ends else "none"


def _describe(alarm: "Alarm") -> str:
    return f"{alarm.kind}, {alarm.priority}, {alarm.state.replace('_', ' ')}: {alarm.message}"


@click.command(epilog="BOLTWATCH_TOKEN must hold a responder's or an operator's token.")
@click.argument("targets", metavar="[ALARM|RIG]...", nargs=-1)
@note_option
@service_options
def acknowledge(client: "Client", targets: tuple[str, ...], note: str | None) -> None:
    """Say that you know of an alarm.

    Name alarms by the numbers that `status` shows, or a rig for all of its own. If only one alarm
    is waiting, it needs no naming. That of a rig which is missing from the configuration must be
    named by its number, since an operator closes it for good.
    """
    alarms, watched = client.alarms(), {None, *(health.rig for health in client.rigs())}
    waiting = [each for each in alarms if each.state in ("unacknowledged", "returned")]
    if not targets and waiting[1:]:
        listed = ", ".join(f"{a.id} ({a.kind} of {a.rig or 'the service'})" for a in waiting[:20])
        raise RefusalError(f"several alarms are waiting, so name one or its rig: {listed}")
    ids = [] if targets else [alarm.id for alarm in waiting]
    for target in targets:
        if target.isdecimal():
            ids.append(int(target))
        else:
            ids += [alarm.id for alarm in client.alarms(target) if alarm in waiting]
    orphans = [alarm.id for alarm in alarms if alarm.active and alarm.rig not in watched]
    if unnamed := [one for one in ids if one in orphans and str(one) not in targets]:
        raise RefusalError(
            f"the rig of alarm {unnamed[0]} is missing from the configuration, so an operator's "
            "word would close the alarm for good: to do that, name it by its number"
        )
    if not ids:
        say("No alarm is waiting to be acknowledged.")
    for alarm_id in dict.fromkeys(ids):
        alarm = client.acknowledge(alarm_id, note)
        condition = f"It is still present. {alarm.advice}" if alarm.active else "It has ended."
        if alarm_id in orphans and not alarm.active:
            condition = "It is closed, as the rig is not watched. The condition may remain."
        place = alarm.rig or "the service"
        say(f"Acknowledged alarm {alarm.id}, {alarm.kind} of {place}. {condition}")


@click.command(epilog=RIG_AND_TOKEN)
@click.argument("step", type=click.Choice(["begin", "end"]))
@click.option(
    "--hours",
    type=click.FloatRange(min=0, max=31 * 24, min_open=True),
    default=8.0,
    show_default=True,
    help="It ends by itself after this.",
)
@note_option
@rig_options
def maintenance(client: "Client", rig: str, step: str, hours: float, note: str | None) -> None:
    """Keep a rig's alarms quiet while you work on it.

    Measuring goes on, and so does the shaker.
    """
    if step == "end":
        client.call("DELETE", "rigs", rig, "maintenance")
        say(f"The alarms of {rig} send messages again.")
    else:
        hold = {"duration_s": 3600 * hours, "note": note}
        client.call("PUT", "rigs", rig, "maintenance", json=hold)
        say(f"The alarms of {rig} send no messages for {hours:g} hours.")
