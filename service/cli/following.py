"""Waits at the terminal for a take or a training, which the service carries on by itself."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.rest.client import Client
    from boltwatch.rest.replies import Health, Job, Take

POLL_S = 0.5
PATIENCE_S = 60
"""For a service that does not answer, which may be restarting."""
_UNFINISHED = ("collecting", "queued", "running")

EndedT = TypeVar("EndedT")


def follow_take(client: "Client", rig: str, take: "Take") -> "Take":
    def ended() -> "Take | None":
        latest = next((each for each in client.takes(rig) if each.id == take.id), None)
        if latest is None or latest.status == "discarded":
            raise click.ClickException(f"take {take.id} was discarded")
        return None if latest.status == "collecting" else latest

    return _wait_for(ended, client, rig)


def follow_job(client: "Client", rig: str, job: "Job") -> "Job":
    """Exits with status 1 unless the job's baseline has passed its examination."""

    def ended() -> "Job | None":
        jobs = client.jobs(rig)
        return next((j for j in jobs if j.id == job.id and j.status not in _UNFINISHED), None)

    job = _wait_for(ended, client, rig)
    if job.held_back:
        raise click.ClickException(
            f"{job.held_back}\nTo use it all the same: boltwatch activate {job.baseline}"
        )
    if job.error:
        active = client.health(rig).baseline
        still = f" Baseline {active} is still active." if active else ""
        raise click.ClickException(f"there is no new baseline: {job.error.rstrip('.')}.{still}")
    return job


def _wait_for(ended: Callable[[], EndedT | None], client: "Client", rig: str) -> EndedT:
    from boltwatch.rest.errors import ServiceUnavailableError

    said, heard_s = None, time.monotonic()
    try:
        with progress_bar(rig) as progress:
            while True:
                try:
                    if outcome := ended():
                        return outcome
                    health, heard_s = client.health(rig), time.monotonic()
                except ServiceUnavailableError:
                    if time.monotonic() - heard_s > PATIENCE_S:
                        raise
                else:
                    if (step := _step(health)) and step != said:
                        say(said := step, err=True)
                    take = health.take
                    progress(take.collected if take else 0, take.wanted if take else 0)
                time.sleep(POLL_S)
    except KeyboardInterrupt:
        say("The service carries on by itself: `boltwatch status` shows how far.", err=True)
        raise


def _step(health: "Health") -> str | None:
    if health.take is None:
        return "Training, and examining the result." if health.training else None
    recording = f"Recording take {health.take.id}, of {health.take.wanted} segments"
    if health.acquisition and not health.acquisition.run:
        return f"{recording}, once you run `boltwatch start`."
    if health.state in ("fault", "stale", "idle"):
        return f"{recording}, once the rig is no longer {health.state.replace('fault', 'faulty')}."
    return f"{recording}." if health.acquisition else f"{recording}, as they are uploaded."
