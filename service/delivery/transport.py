"""What every way of sending has in common."""

import re
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from typing import Literal, Protocol
from urllib.parse import quote, unquote

from boltwatch.service.clock import utc_now

Verdict = Literal["delivered", "accepted", "refused", "choked", "unavailable"]

EXCERPT_BYTES = 2048
"""How much of a receiver's complaint is read."""
_MOST_CHARACTERS = 300
_GONE_WAIT_S = 3600.0
_VERDICTS: dict[int, Verdict] = {
    400: "refused",
    403: "choked",  # As a firewall answers text that it mistrusts.
    413: "refused",
    422: "refused",
    500: "choked",
    502: "choked",  # As a proxy reports a receiver that hung up.
}


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    """`refused` blames this message, `unavailable` the target, and `choked` either."""
    reason: str
    retry_after_s: float = 0.0

    @classmethod
    def http_failure(cls, status: int, excerpt: str, retry_after: str | None) -> "Answer":
        reason = f"{status} {responses.get(status, '')}".strip()
        if 300 <= status < 400:
            reason += ", a redirect, which is not followed"
        elif excerpt:
            reason += f": {excerpt}"
        wait_s = _GONE_WAIT_S if status == 410 else _asked_wait_s(retry_after or "")
        return cls(_VERDICTS.get(status, "unavailable"), reason, wait_s)

    @classmethod
    def hang_up(cls) -> "Answer":
        return cls("choked", "the receiver hung up without a proper answer")

    @classmethod
    def timeout(cls, timeout_s: float) -> "Answer":
        return cls("unavailable", f"no whole answer within {timeout_s:g} s")


def _asked_wait_s(retry_after: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return mktime_tz(date) - utc_now().timestamp()
    return 0.0


class Transport(Protocol):
    kind: str
    recipients: tuple[str, ...]
    """The addresses, topics or the like that its URL names, in a form fit to show."""

    def send(self, message_id: str, body: str, recipient: str | None = None) -> Answer:
        """Make one attempt, of bounded length. The answer's reason holds no secret."""


class Redactor:
    """Makes a reason fit to show. Any part of a URL may be a password, and receivers echo them."""

    def __init__(self, url: str, *secrets: str) -> None:
        pieces = {*re.split(r"[/?&=:@,#]", url.partition("://")[2]), *secrets}
        pieces = {piece for piece in pieces if len(piece) > 3}
        pieces |= set(re.findall(r"://[^/:@]*:([^/@]+)@", url))  # A password, however short.
        forms = {form for piece in pieces for form in (piece, unquote(piece), quote(piece))}
        # A short piece is hidden only as a whole word, or "/hook" would spoil "webhook".
        patterns = [
            re.escape(form) if len(form) >= 8 else rf"(?<![a-z]){re.escape(form)}(?![a-z])"
            for form in sorted(forms, key=len, reverse=True)
        ]
        self._secrets = re.compile("|".join([re.escape(url), *patterns]), re.IGNORECASE)

    def __call__(self, text: str) -> str:
        printable = "".join(c if c.isprintable() else " " for c in self._secrets.sub("***", text))
        return " ".join(printable.split())[:_MOST_CHARACTERS]
