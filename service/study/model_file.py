"""A baseline as a file."""

from pathlib import Path

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import UnreadableBaselineError
from boltwatch.models.state import MAX_UNPACKED_BYTES
from boltwatch.records.errors import BadInputError, naming


def save_model(baseline: Baseline, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(baseline.to_bytes())


def load_model(path: Path) -> Baseline:
    with naming(path):
        if path.stat().st_size > MAX_UNPACKED_BYTES or not path.is_file():
            raise BadInputError("it is not a model that `boltwatch train` wrote")
        try:
            return Baseline.from_bytes(path.read_bytes())
        except UnreadableBaselineError as error:
            raise BadInputError(str(error)) from error
