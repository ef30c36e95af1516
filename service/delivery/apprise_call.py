"""One call of Apprise, which is made in a child process."""

import logging
import re
from dataclasses import asdict
from typing import Any

from apprise import (
    Apprise,
    AppriseAsset,
    AppriseResultStatus,
    NotifyBase,
    NotifyFormat,
    OverflowMode,
)
from apprise.conversion import text_to_markdown
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.email import NotifyEmail
from apprise.plugins.workflows import NotifyWorkflows

from boltwatch.service.delivery.overhearing import overhear
from boltwatch.service.delivery.recipients import split
from boltwatch.service.delivery.transport import Answer

_ASSET = AppriseAsset(
    app_id="Boltwatch",
    app_desc="Boltwatch",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    interpret_emojis=False,
)
_MENTION_OR_LINK = re.compile(r"[@<](?=\S)|\](?=\()")
_DETAILS = ("Response Details", "Socket Exception", "SMTP Exception")


def call(
    url: str, note: dict[str, Any] | None, recipient: str | None, timeout_s: float
) -> dict[str, Any]:
    """Send the note and give the answer. With no note, name the URL's service and recipients."""
    service = Apprise.instantiate(url, asset=_ASSET)
    if service is None:
        return {"kind": "", "recipients": []}
    # Retries are ours to make, and `optional` would report a failure as a success.
    service.retry, service.optional = 0, False
    if note is None:
        return {"kind": str(service.service_name), "recipients": sorted(split(service))}
    if recipient is not None:
        service = split(service)[recipient]
    with overhear(recipient if isinstance(service, NotifyEmail) else None) as failures:
        return asdict(_send(service, note, timeout_s, failures))


def _send(
    service: NotifyBase, note: dict[str, Any], timeout_s: float, failures: list[Answer]
) -> Answer:
    service.overflow_mode = OverflowMode.TRUNCATE
    service.socket_connect_timeout = service.socket_read_timeout = timeout_s
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    result = Apprise(service, asset=_ASSET).notify(
        **_compose(service, note),
        notify_type=note["tone"],
        timeout=timeout_s,
        log_level=logging.DEBUG,
    )
    if result:  # Teams, mail servers and others say yes before they have tried to post it.
        return Answer("accepted", f"{service.service_name} took the message")
    if failures:
        return failures[-1]
    if result.status == AppriseResultStatus.TIMEOUT:
        return Answer.timeout(timeout_s)
    reason = " ".join(
        entry.message
        for entry in result.logs()
        if entry.level in ("WARNING", "ERROR") or entry.message.startswith(_DETAILS)
    )
    return Answer("unavailable", reason)


def _compose(service: NotifyBase, note: dict[str, Any]) -> dict[str, Any]:
    texts, link = [note["title"], *note["paragraphs"]], note["link"]
    if service.service_name != "E-Mail":
        # A space of no width leaves "@everyone" and "<!channel>" readable, and harmless.
        texts = [_MENTION_OR_LINK.sub("\\g<0>\u200b", text) for text in texts]
    title, *paragraphs = texts
    body_format = NotifyFormat.TEXT
    if isinstance(service, NotifyDiscord | NotifyWorkflows):  # These read any text as Markdown.
        body_format = NotifyFormat.MARKDOWN
        paragraphs = list(map(text_to_markdown, paragraphs))
        link = link and f"[Open in Boltwatch]({link})"
    body = "\n\n".join(filter(None, [*paragraphs, link]))
    return {"title": title, "body": body, "body_format": body_format}
