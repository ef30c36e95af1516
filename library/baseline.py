"""A baseline as a Python user holds it: it scores files as well as records, and is a file."""

from collections.abc import Iterable, Mapping, Sequence

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.arguments import (
    ChannelName,
    FilePath,
    Source,
    as_arguments,
    as_path,
    as_source,
    as_sources,
    in_python_terms,
    read_options,
)
from boltwatch.models import baseline as core
from boltwatch.models.errors import UnreadableBaselineError
from boltwatch.models.state import MAX_UNPACKED_BYTES
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import Conditions
from boltwatch.study.batch import Batch, Result
from boltwatch.study.wording import describe_baseline


class Baseline(core.Baseline):
    """What healthy looks like, from `train` or `load`. It never changes, and never adapts.

    Attributes
    ----------
    summary : BaselineSummary
        What it was trained on, its `modes`, and how it fared on records that were held out.
    segment_s : float or None
        The length that it cuts time records to.
    healthy_band : HealthyBand or None
        The `low`, `median` and `high` healthy magnitudes, each of shape (responses, lines).
    """

    def __repr__(self) -> str:
        return "\n  ".join(["<Baseline:", *describe_baseline(self)]) + ">"

    @in_python_terms()
    def score(
        self,
        record: Source,
        *,
        assembly: str | None = None,
        temperature_c: float | None = None,
        speed_rpm: float | None = None,
    ) -> Result:
        """Judge one recording, as ``boltwatch score`` does.

        A record of one and a half segments or more is cut. The result is then that of its worst
        segment, and holds them all in `segments`: it is `healthy` only if every one is.

        Parameters
        ----------
        record : Record, str or Path
            A file is read a segment at a time, so it may have any length.
        assembly : str, optional
            Which assembly was measured, in place of what the record states.
        temperature_c : float, optional
            The structure's temperature, likewise.
        speed_rpm : float, optional
            The machine's speed, likewise. 0 says that it is off.

        Returns
        -------
        Result
            A sensor fault, or a record unlike the baseline's, gives the verdict `invalid`, and a
            machine that is off gives `idle`.

        Raises
        ------
        BadInputError
            If the file cannot be read.
        """
        batch = Batch(self, conditions=Conditions(assembly, temperature_c, speed_rpm))
        return Result.worst(list(batch.score_recording(as_source(record))))

    def score_all(
        self,
        records: Source | Iterable[Source],
        *,
        assembly: str | None = None,
        temperature_c: float | None = None,
        speed_rpm: float | None = None,
        channels: ChannelName | Sequence[ChannelName] | None = None,
        sample_rate_hz: float | None = None,
        units: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> list[Result]:
        """Judge many recordings in the order measured, as ``boltwatch score`` does.

        Parameters
        ----------
        records : Record, str or Path, or an iterable of them
            A path may be a recording, a folder or a manifest.
        assembly, temperature_c, speed_rpm : optional
            As for `score`, wherever a manifest does not say.
        channels, sample_rate_hz, units, encoding : optional
            How to read files, as for `read`.

        Returns
        -------
        list of Result
            One for each segment or row. A file that cannot be read gives one that is `invalid`.
        """
        options = read_options(channels, sample_rate_hz, units, encoding)
        batch = Batch(self, options, Conditions(assembly, temperature_c, speed_rpm))
        return [
            each.model_copy(update={"reason": as_arguments(each.reason or "")})
            if each.is_unreadable
            else each
            for each in batch.score(as_sources(records))
        ]

    def save(self, path: FilePath) -> None:
        """Write the model file at `path`, which `load`, the commands and the service all read."""
        with replacing(as_path(path)) as draft:
            draft.write_bytes(self.to_bytes())


def load(path: FilePath) -> Baseline:
    """Read a model file. It holds only arrays and JSON, so no code in it can run.

    Parameters
    ----------
    path : str or Path
        From `Baseline.save`, ``boltwatch train`` or a service.

    Returns
    -------
    Baseline

    Raises
    ------
    BadInputError
        If it is no model, is damaged, or needs a newer Boltwatch or a missing plug-in.
    """
    path = as_path(path)
    with naming(path):
        if path.stat().st_size > MAX_UNPACKED_BYTES or not path.is_file():
            raise BadInputError("it is not a model that Boltwatch wrote")
        try:
            return Baseline.from_bytes(path.read_bytes())
        except UnreadableBaselineError as error:
            raise BadInputError(str(error)) from error
