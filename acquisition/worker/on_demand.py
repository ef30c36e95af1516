"""A test that the service orders in place of the rig's own excitation, and its records' names."""

import re
from typing import Self
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import BadInputError

_STREAM = re.compile(r"test-([0-9a-f]{16})-[0-9a-f]{16}")


class OrderedTest(BaseModel, frozen=True, use_attribute_docstrings=True):
    """It can name no limit and no device: those stay as the worker's configuration has them."""

    id: str = Field(pattern=r"^[0-9a-f]{16}$")
    """New each time that a test is ordered."""
    excitation: Excitation
    segment_s: float

    @classmethod
    def new(cls, excitation: Excitation, segment_s: float) -> Self:
        return cls(id=uuid4().hex[:16], excitation=excitation, segment_s=segment_s)

    def on(self, rig: AcquisitionSettings) -> AcquisitionSettings:
        """The rig's settings for this test. Raises `BadInputError` unless they pass every check."""
        if rig.device.kind == "replay":
            raise BadInputError("a replay can play no test")
        # Whoever ends a worker allows for the configured ramp.
        excitation = self.excitation.model_copy(update={"ramp_s": rig.excitation.ramp_s})
        changes = {"excitation": excitation, "segment_s": self.segment_s}
        try:
            settings = AcquisitionSettings.model_validate(dict(rig) | changes)
        except ValidationError as error:
            problem = error.errors()[0]
            parts = [*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")]
            raise BadInputError(": ".join(parts)) from error
        if settings.shakes and not rig.shakes:
            raise BadInputError("the rig's own excitation drives no shaker, so no test may")
        if settings.hammer != rig.hammer:
            raise BadInputError(
                'nothing can hit this simulated rig: set design.hammer = "automatic"'
            )
        return settings


def new_stream(test: OrderedTest | None) -> str:
    """A stream is one unbroken session, so its name proves under which orders all of it began."""
    name = uuid4().hex[:16]
    return f"test-{test.id}-{name}" if test else name


def ordered_test_id(stream: str) -> str | None:
    found = _STREAM.fullmatch(stream)
    return found[1] if found else None
