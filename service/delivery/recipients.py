"""The recipients of one Apprise URL, each of which can be sent to alone."""

import copy
import hashlib
import json
from typing import Any

from apprise import NotifyBase
from apprise.plugins.email import NotifyEmail

_MORE_THAN_A_BATCH = 10_000


def split(service: NotifyBase) -> dict[str, NotifyBase]:
    """The service narrowed to each recipient, by a name fit to show. Empty if it has none."""
    if isinstance(service, NotifyEmail):
        return _split_mail(service)
    lists = _recipient_lists(service)
    narrowed = {}
    for key, entries in lists.items():
        for entry in entries:
            only = {name: type(others)() for name, others in lists.items()}
            only[key] = type(entries)([entry])
            narrowed[_disguise(key, entry)] = _but(service, **only)
    is_one_batch = len(narrowed) > 1 and len(service) == 1
    return {} if is_one_batch or any(len(one) != 1 for one in narrowed.values()) else narrowed


def _split_mail(service: NotifyEmail) -> dict[str, NotifyBase]:
    """Those in cc and bcc get the first addressee's mail. Only its envelope is theirs."""
    narrowed = {
        address: _but(service, targets=[(name, address)]) for name, address in service.targets
    }
    for address in sorted(service.cc | service.bcc):
        narrowed.setdefault(address, _but(service, targets=service.targets[:1]))
    return narrowed


def _recipient_lists(service: NotifyBase) -> dict[str, Any]:
    """Each plugin has its own names for them, but `len` counts the calls that they need."""
    return {
        name: entries
        for name, entries in vars(service).items()
        if isinstance(entries, list | set)
        and any(
            len(_but(service, **{name: other})) != len(service)
            for other in ([], list(entries) * _MORE_THAN_A_BATCH)
        )
    }


def _but(service: NotifyBase, **changes: Any) -> NotifyBase:
    changed = copy.copy(service)
    vars(changed).update(changes)
    return changed


def _disguise(key: str, entry: Any) -> str:
    """Such as "b…-a (3fa29c)": whoever knows a topic or a device's key can post to it."""
    digest = hashlib.sha256(json.dumps([key, entry], default=vars).encode()).hexdigest()
    parts = entry if isinstance(entry, tuple | list) else [entry]
    text = max((str(part) for part in parts if isinstance(part, str | int)), key=len, default="")
    return f"{text[:1]}…{text[2:][-2:]} ({digest[:6]})"
