"""Where the service really is. Its file may have been edited, or its certificate renewed, since."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.records.errors import BadInputError
from boltwatch.service.config.schema import Config
from boltwatch.service.store.folder_lock import ADDRESS_FILE, is_held

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class Address(NamedTuple):
    url: str
    ca_file: Path | None


def leave_address(config: Config) -> None:
    """The URL, then the certificates, which OpenSSL finds there. Their file may hold a key too."""
    file = config.server.tls_certificate
    with suppress(OSError, BadInputError), replacing(config.data_dir / ADDRESS_FILE) as draft:
        certificates = _CERTIFICATE.findall(file.read_bytes()) if file else []
        draft.write_bytes(b"\n".join([config.service_url.encode(), *certificates, b""]))


def running_address(data_dir: Path) -> Address | None:
    """None if no service runs there, or the folder is another user's."""
    file = data_dir / ADDRESS_FILE
    with suppress(OSError, ValueError):
        url, _, certificates = file.read_text(encoding="utf-8").partition("\n")
        if is_held(data_dir):
            return Address(url, file if certificates else None)
    return None
