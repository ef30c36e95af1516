"""Follows a campaign at the terminal, and carries a person's word to the service."""

import select
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.following import PATIENCE_S, POLL_S
from boltwatch.service.cli.terminal import say
from boltwatch.service.durations import describe_duration

if TYPE_CHECKING:
    from boltwatch.rest.client import Client
    from boltwatch.rest.shared_replies import Campaign, Position, Prompt

_RESUME = "The same command resumes the campaign."
_LONG_RECORD_S = 20
"""Records that take longer, as a stepped sine's do, each get a line."""
_WORDS = ("go", "skip", "quit")


def lead(client: "Client", rig: str, campaign: "Campaign", *, unattended: bool) -> "Campaign":
    """Return once it has ended, and the rig has stopped. Exits with status 1 if it is left open."""
    if campaign.status != "open":
        return campaign
    try:
        with _ended_like_ctrl_c():
            return _Guide(client, rig, campaign, unattended).follow()
    except KeyboardInterrupt:
        client.stop(rig)
        raise click.ClickException(f"interrupted. The shaker is stopped. {_RESUME}") from None


class _Guide:
    def __init__(self, client: "Client", rig: str, campaign: "Campaign", unattended: bool) -> None:
        self._client, self._rig, self._campaign = client, rig, campaign
        self._is_unattended = unattended
        self._may_resume = not (campaign.position and campaign.position.is_measuring)
        """Running the command answers a pause from before, but none that comes later."""
        self._said: object = None

    def follow(self) -> "Campaign":
        while position := self._refresh().position:
            if position.prompt:
                self._answer(position, position.prompt)
            else:
                self._show(position)
                sleep(POLL_S)
        say(f"{self._client.stop(self._rig)}.")
        return self._campaign

    def _refresh(self) -> "Campaign":
        from boltwatch.rest.errors import ServiceUnavailableError

        deadline_s = monotonic() + PATIENCE_S
        while True:
            try:
                self._campaign = self._client.campaign(self._rig, self._campaign)
            except ServiceUnavailableError as error:
                if monotonic() > deadline_s:
                    raise click.ClickException(f"{error}. {_RESUME}") from error
                self._say_once("silence", "The service does not answer. Keep clear of the rig.")
                sleep(POLL_S)
            else:
                return self._campaign

    def _show(self, position: "Position") -> None:
        if not position.is_measuring:
            why = f"Paused: {position.pause} " if position.pause else ""
            self._say_once(why, f"{why}Waiting for the worker to confirm 0 V. Keep clear.")
        elif position.hits:
            again = f"Repeating a bad record: {position.rejection}. " if position.rejection else ""
            self._say_once(again + position.hits, again + position.hits)
        elif position.rejection:
            text = f"Repeating a bad record: {position.rejection}"
            self._say_once((position.step, position.rejected, text), text)
        else:
            left = f"About {describe_duration(position.time_left_s)} of measuring left."
            subject, place = (position.step, 0), self._place(position)
            outline = self._campaign.outline
            if outline.duration_s > _LONG_RECORD_S * outline.records:
                subject = position.step, position.kept
                place += f", record {position.kept + 1} of {position.repeats}"
            self._say_once(subject, f"{place}. {left}")

    def _place(self, position: "Position") -> str:
        return f"Step {position.step} of {self._campaign.outline.steps}: {position.description}"

    def _say_once(self, subject: object, text: str) -> None:
        if subject != self._said:
            self._said = subject
            say(text)

    def _answer(self, position: "Position", prompt: "Prompt") -> None:
        from boltwatch.rest.errors import ServiceError

        self._said = None
        say("")
        if position.pause:
            say(f"Paused: {position.pause}")
            say(f"{self._place(position)}, has {position.kept} of {position.repeats} records.")
            if self._is_unattended and not self._may_resume:
                raise click.ClickException(f"the campaign is paused. {_RESUME}")
        say(f"The shaker is stopped. {prompt.instruction}")
        word = "go" if self._is_unattended else self._ask(prompt)
        if word is None:
            say(
                "That prompt no longer holds: the rig has changed meanwhile. Keep clear of the rig."
            )
            return
        if word == "quit":
            raise click.ClickException(f"the campaign is left open. {_RESUME}")
        self._may_resume = False
        try:
            if word == "skip":
                self._client.skip_step(self._rig, self._campaign, prompt)
            else:
                # The service checks this each time, as a reload may have made the rig a real one.
                is_unattended = self._is_unattended or not sys.stdin.isatty()
                self._client.go_on(self._rig, self._campaign, prompt, unattended=is_unattended)
        except ServiceError as error:
            if self._is_unattended:
                raise click.ClickException(f"{error}. {_RESUME}") from error
            say(f"Keep clear until the next prompt: {error}")  # A word is never sent twice.

    def _ask(self, prompt: "Prompt") -> str | None:
        """None if the prompt has been answered or withdrawn elsewhere."""
        say(prompt.consequence)
        while True:
            _forget_typing()
            click.echo(
                "Type go when all is ready, skip to leave this step out, or quit: ", nl=False
            )
            while not _has_line():
                position = self._refresh().position
                if not (position and position.prompt == prompt):
                    say("")
                    return None
            if not (line := sys.stdin.readline()):
                say("")
                return "quit"
            if (word := line.strip().lower()) in _WORDS:
                return word


def _has_line() -> bool:
    """Waits a moment. Of a pipe it cannot tell, and reading waits instead."""
    if not sys.stdin.isatty():
        return True
    if sys.platform == "win32":
        import msvcrt

        sleep(POLL_S)
        return msvcrt.kbhit()  # The line is only begun, but someone is at the keyboard.
    return bool(select.select([sys.stdin], [], [], POLL_S)[0])


def _forget_typing() -> None:
    """What was typed before the prompt is no answer to it."""
    if not sys.stdin.isatty():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


@contextmanager
def _ended_like_ctrl_c() -> Iterator[None]:
    """`kill` and a closed terminal stop the shaker too. What `nohup` ignores stays ignored."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
