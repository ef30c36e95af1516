"""What a user can tell the readers that a file does not."""

from typing import Annotated

from pydantic import AfterValidator, Field

from boltwatch.acquisition.files.text import check_encoding
from boltwatch.acquisition.settings import Settings


class ReadOptions(Settings):
    channels: tuple[str, ...] = ()
    """The channels to use, by name or by number from 0, in this order. Empty means all."""
    sample_rate_hz: float | None = Field(default=None, gt=0, le=1e9)
    """For files that state no rate, or one that is rounded or contradicted by their data."""
    units: dict[str, str] = Field(default_factory=dict)
    """Units by channel name, for channels that state none or a wrong one."""
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = None
    """Of text that is neither Unicode nor Windows-1252, such as ``cp1251``."""
