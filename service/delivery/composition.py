"""A note in the form that one of Apprise's services takes: short enough, and with text as text."""

import re
from collections.abc import Callable
from typing import Any

from apprise import NotifyBase, NotifyFormat
from apprise.conversion import text_to_markdown
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.email import NotifyEmail
from apprise.plugins.workflows import NotifyWorkflows

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
"""JSON needs six bytes for each, which would take a message past ntfy's limit."""
_MENTION_OR_LINK = re.compile(r"(?<![^\W_])@(?=\S)|@(?=everyone|here)|<(?=\S)|\](?=\()")
"""The @ of an e-mail address is left, so that it can be copied."""
_ENCODED_WORD = re.compile(r"=(?=\?)")
"""A title travels as a header in mail and within ntfy, where this begins encoded text."""
_INLINE_MARKUP = re.compile(r"[\\*_~`|\[\]]|&(?=#?\w+;)")
"""All that counts within a line. A title gets no more backslashes than it needs."""
_WEB_ADDRESS = re.compile(r"""(https?://(?:[^\s<>()]|\([^\s<>()]*\))+(?<![.,:;!?"']))""")
_SMALLEST_CHAT = 500
"""With less room, as in an SMS, the first words are all that can be kept."""
_SHORTEST_TEXT = 60
_TITLE_END = len(" (critical priority)")


def compose(service: NotifyBase, note: dict[str, Any]) -> dict[str, Any]:
    """Too long a note loses its details first, so that what to do, the time and the link stay."""
    title, link = _title(service, note["title"]), note["link"]
    if link and _format(service) == NotifyFormat.MARKDOWN:
        link = f"[Open in Boltwatch]({link})"
    *paragraphs, time = note["paragraphs"]
    while True:
        texts = [_paragraph(service, text) for text in (*paragraphs, time)]
        body = "\n\n".join(filter(None, [*texts, link]))
        fits = _size(service, f"{title}\r\n{body}") <= service.body_maxlen  # As Discord counts.
        if fits or not paragraphs or service.body_maxlen < _SMALLEST_CHAT:
            return {"title": title, "body": body, "body_format": _format(service)}
        last = paragraphs.pop()
        if len(last) > _SHORTEST_TEXT:
            paragraphs.append(f"{last[: len(last) * 9 // 10]}…")


def _title(service: NotifyBase, text: str) -> str:
    """Too long a title loses the end of its place, and keeps its priority."""
    while True:
        title = _as_text(service, _defuse(_ENCODED_WORD, text), _escape_inline)
        if len(text) <= _SHORTEST_TEXT or not 0 < service.title_maxlen < _size(service, title):
            return title
        text = f"{text[: -_TITLE_END - 2]}…{text[-_TITLE_END:]}"


def _paragraph(service: NotifyBase, text: str) -> str:
    if isinstance(service, NotifyWorkflows):  # Teams runs single lines together.
        text = text.replace("\n", "\n\n")
    return _as_text(service, text, text_to_markdown)


def _as_text(service: NotifyBase, text: str, escape: Callable[[str], str]) -> str:
    text = _CONTROL.sub(" ", text)
    if not isinstance(service, NotifyEmail):
        text = _defuse(_MENTION_OR_LINK, text)
    if isinstance(service, NotifyDiscord):  # It would take a backslash for part of an address.
        parts = enumerate(_WEB_ADDRESS.split(text))
        return "".join(f"<{part}>" if place % 2 else escape(part) for place, part in parts)
    return escape(text) if _format(service) == NotifyFormat.MARKDOWN else text


def _defuse(opening: re.Pattern[str], text: str) -> str:
    """A space of no width leaves "@everyone" and "<!channel>" readable, and harmless."""
    return opening.sub("\\g<0>\u200b", text)


def _escape_inline(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)


def _format(service: NotifyBase) -> NotifyFormat:
    reads_any_text_as_markdown = isinstance(service, NotifyDiscord | NotifyWorkflows)
    return NotifyFormat.MARKDOWN if reads_any_text_as_markdown else NotifyFormat.TEXT


def _size(service: NotifyBase, text: str) -> int:
    """With the escapes that Apprise will add."""
    sent = service.dialect_convert(text, _format(service))
    return len(sent.encode() if service.maxlen_in_bytes else sent)
