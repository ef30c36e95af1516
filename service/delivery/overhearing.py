"""Hears what servers answer Apprise, which reports only whether it thinks that it succeeded.

It has no hook for this, so two library methods are wrapped, in Apprise's own process.
"""

import smtplib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import requests
from urllib3.exceptions import ProtocolError

from boltwatch.service.delivery.transport import EXCERPT_BYTES, Answer, Verdict

_TOO_LARGE, _REJECTED = 552, 554


@contextmanager
def overhear(mail_recipient: str | None) -> Iterator[list[Answer]]:
    """Collect the failures, with their secrets still in them. Mail goes to one recipient only."""
    failures: list[Answer] = []
    request, sendmail = requests.Session.request, smtplib.SMTP.sendmail

    def heard_request(session: requests.Session, method: str, url: str, **options: Any) -> Any:
        if "/.well-known/" in url:  # A look-up, as Matrix makes, which may be redirected or fail.
            return request(session, method, url, **options)
        # A redirect may drop the message, or lead to a sign-in page that answers 200.
        options["allow_redirects"] = False
        try:
            reply = request(session, method, url, **options)
        except requests.ConnectionError as error:
            if any(isinstance(cause, ProtocolError) for cause in error.args):
                failures.append(Answer.hang_up())
            raise
        if (status := reply.status_code) >= 300:
            excerpt = reply.content[:EXCERPT_BYTES].decode(errors="replace")
            failures.append(Answer.http_failure(status, excerpt, reply.headers.get("retry-after")))
            # Or a plugin could take a redirect for success, or sleep through its deadline.
            if status < 400 or status == 429:
                raise requests.HTTPError(response=reply)
        return reply

    def heard_sendmail(client: smtplib.SMTP, sender: str, recipients: Any, mail: str) -> Any:
        try:
            return sendmail(
                client, sender, [mail_recipient] if mail_recipient else recipients, mail
            )
        except smtplib.SMTPException as error:
            failures.extend(_mail_failures(error))
            raise

    with (
        patch.object(requests.Session, "request", heard_request),
        patch.object(smtplib.SMTP, "sendmail", heard_sendmail),
    ):
        yield failures


def _mail_failures(error: smtplib.SMTPException) -> list[Answer]:
    verdict: Verdict
    match error:
        case smtplib.SMTPRecipientsRefused():
            return [_smtp("unavailable", *reply) for reply in error.recipients.values()]
        case smtplib.SMTPSenderRefused():  # A mail's size is announced with its sender.
            verdict = "refused" if error.smtp_code == _TOO_LARGE else "unavailable"
        case smtplib.SMTPDataError():
            verdict = "refused" if error.smtp_code in (_TOO_LARGE, _REJECTED) else "choked"
        case _:
            return []
    return [_smtp(verdict, error.smtp_code, error.smtp_error)]


def _smtp(verdict: Verdict, code: int, text: bytes | str) -> Answer:
    words = text if isinstance(text, str) else text.decode(errors="replace")
    return Answer(verdict, f"{code} {words}")
