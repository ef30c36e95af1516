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
from apprise.plugins import N_MGR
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
_INLINE_MARKUP = re.compile(r"[\\*_~`|\[\]]")
"""All that counts within a line. A title gets no more backslashes than it needs."""
_TEAMS_CHARACTERS = 2000
"""Apprise allows half as many. Teams takes 28 kB, and JSON needs up to 12 bytes for each."""
_SMALLEST_CHAT = 500
"""With less room, as in an SMS, the first words are all that can be kept."""
_SHORTEST_PARAGRAPH = 60
_DETAILS = ("Response Details", "Socket Exception", "SMTP Exception")


def call(
    url: str, note: dict[str, Any] | None, recipient: str | None, timeout_s: float
) -> dict[str, Any]:
    """Send the note and give the answer. With no note, name the URL's service and recipients."""
    service = Apprise.instantiate(url, asset=_ASSET)
    if service is None:
        return {"refusal": _why_unusable(url)}
    # Retries are ours to make, and `optional` would report a failure as a success.
    service.retry, service.optional = 0, False
    if note is None:
        return {"kind": str(service.service_name), "recipients": sorted(split(service))}
    if recipient is not None:
        service = split(service)[recipient]
    with overhear(recipient if isinstance(service, NotifyEmail) else None) as failures:
        return asdict(_send(service, note, timeout_s, failures))


def _why_unusable(url: str) -> str:
    scheme = url.partition("://")[0].strip().lower()
    if scheme in ("http", "https") or scheme not in N_MGR:
        return "the url is not one that Apprise knows; if it is a webhook's, give it a secret"
    plugin = N_MGR[scheme]
    if plugin.enabled:
        return f"Apprise knows {scheme}://, but the rest of the url lacks a part or has a bad one"
    if scheme in ("mqtt", "mqtts"):
        return f"{scheme}:// needs Boltwatch's 'mqtt' extra"
    if packages := plugin.requirements.get("packages_required"):
        names = packages if isinstance(packages, str) else ", ".join(packages)
        return f"{scheme}:// needs a Python package that is not installed: {names}"
    need = plugin.requirements.get("details") or "Apprise has turned it off."
    return f"{scheme}:// does not work on this machine. {need}"


def _send(
    service: NotifyBase, note: dict[str, Any], timeout_s: float, failures: list[Answer]
) -> Answer:
    service.overflow_mode = OverflowMode.TRUNCATE
    if isinstance(service, NotifyWorkflows):
        service.body_maxlen = _TEAMS_CHARACTERS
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
    """Too long a note loses its details first, so that what to do, the time and the link stay."""
    *paragraphs, time = note["paragraphs"]
    while True:
        message = _mark_up(service, note["title"], [*paragraphs, time], note["link"])
        is_tiny = service.body_maxlen < _SMALLEST_CHAT
        if is_tiny or not paragraphs or _size(service, message) <= service.body_maxlen:
            return message
        last = paragraphs.pop()
        if len(last) > _SHORTEST_PARAGRAPH:
            paragraphs.append(f"{last[: len(last) * 9 // 10]}…")


def _size(service: NotifyBase, message: dict[str, Any]) -> int:
    """With the title, as Discord counts, and with the colons that Apprise may escape for it."""
    text = f"{message['title']}\r\n{message['body']}"
    return len(text.encode() if service.maxlen_in_bytes else text) + text.count(":")


def _mark_up(
    service: NotifyBase, title: str, paragraphs: list[str], link: str | None
) -> dict[str, Any]:
    texts = [title, *paragraphs]
    if service.service_name != "E-Mail":
        # A space of no width leaves "@everyone" and "<!channel>" readable, and harmless.
        texts = [_MENTION_OR_LINK.sub("\\g<0>\u200b", text) for text in texts]
    title, *paragraphs = texts
    body_format = NotifyFormat.TEXT
    if isinstance(service, NotifyDiscord | NotifyWorkflows):  # These read any text as Markdown.
        body_format = NotifyFormat.MARKDOWN
        title = _INLINE_MARKUP.sub(r"\\\g<0>", title)
        paragraphs = list(map(text_to_markdown, paragraphs))
        link = link and f"[Open in Boltwatch]({link})"
    body = "\n\n".join(filter(None, [*paragraphs, link]))
    return {"title": title, "body": body, "body_format": body_format}
