"""One call of Apprise, which is made in a child process."""

import logging
from dataclasses import asdict
from typing import Any

from apprise import Apprise, AppriseAsset, AppriseResultStatus, NotifyBase, OverflowMode
from apprise.plugins import N_MGR
from apprise.plugins.email import NotifyEmail
from apprise.plugins.workflows import NotifyWorkflows

from boltwatch.service.delivery.composition import compose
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
_TEAMS_CHARACTERS = 2000
"""Apprise allows half as many. Teams takes 28 kB, and JSON needs up to 12 bytes for each."""
_DETAILS = ("Response Details", "Socket Exception", "SMTP Exception")


def call(
    url: str, note: dict[str, Any] | None, recipient: str | None, timeout_s: float
) -> dict[str, Any]:
    """Send the note and give the answer. With no note, name the URL's service and recipients."""
    service = Apprise.instantiate(url, asset=_ASSET)
    if service is None:
        return {"refusal": _why_unusable(url)}
    if isinstance(service, NotifyEmail) and not f"{service.user}{service.password}".isascii():
        return {
            "refusal": "a mail login must be in ASCII, since Python's mail client sends no more"
        }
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
        **compose(service, note),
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
