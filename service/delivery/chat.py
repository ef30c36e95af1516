"""Slack, Teams, Discord, ntfy, e-mail and whatever else Apprise can reach.

Apprise runs in a short-lived process. That can be ended at a deadline, takes its memory with it,
and keeps a log full of URLs out of ours.
"""

import json
from dataclasses import asdict, replace
from typing import Any

from boltwatch.acquisition.children import ChildError, OverdueError, call_apart
from boltwatch.service.alarms.wording import write_note
from boltwatch.service.delivery.transport import Answer, Redactor
from boltwatch.service.errors import RefusalError

_CALL = "boltwatch.service.delivery.apprise_call:call"
_START_UP_S = 15.0
"""Allowed for Apprise to load on a small, busy controller."""
_FIRST_START_UP_S = 60.0
"""Longer, since nothing may be compiled yet and a miss keeps the service from starting."""


class ChatTransport:
    def __init__(self, url: str, timeout_s: float) -> None:
        """Checks the URL, without calling it."""
        self._url = url
        self._timeout_s = timeout_s
        self._redact = Redactor(url)
        try:
            found = self._call(_FIRST_START_UP_S, note=None, recipient=None)
        except OverdueError:
            raise RefusalError(
                f"Apprise did not check the url within {_FIRST_START_UP_S:g} s"
            ) from None
        if "refusal" in found:
            raise RefusalError(found["refusal"])
        self.kind: str = found["kind"]
        self.recipients: tuple[str, ...] = tuple(found["recipients"])

    def send(self, message_id: str, body: str, recipient: str | None = None) -> Answer:
        note = asdict(write_note(json.loads(body)))
        try:
            report = self._call(_START_UP_S + self._timeout_s, note=note, recipient=recipient)
        except OverdueError:
            return Answer.timeout(self._timeout_s)
        answer = Answer(**report)
        if answer.verdict == "accepted":
            return answer
        return replace(answer, reason=self._redact(answer.reason))

    def _call(self, limit_s: float, **request: Any) -> dict[str, Any]:
        request |= {"url": self._url, "timeout_s": self._timeout_s}
        try:
            return dict(call_apart(_CALL, limit_s, **request))
        except OverdueError:
            raise
        except ChildError as error:
            raise RefusalError(f"Apprise failed: {self._redact(str(error))}") from None
