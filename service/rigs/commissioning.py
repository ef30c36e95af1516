"""From an operator's word that the joint is tight, through takes, to an active baseline."""

from boltwatch.models.baseline import Baseline
from boltwatch.models.evidence import FarOff
from boltwatch.models.extraction.interface import KIND_NAMES
from boltwatch.models.settings import TrainingSettings
from boltwatch.service.config.schema import RigSettings
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.collecting import open_take, refuse_if_collecting, refuse_if_found_loose
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.rigs.takes import new_structure, takes_in_use
from boltwatch.service.store.baselines import BaselineVersion, add_baseline, read_version
from boltwatch.service.store.checks import read_checks, vouching_check
from boltwatch.service.store.jobs import Job, Training, add_job, unfinished_jobs
from boltwatch.service.store.rig_state import RigState
from boltwatch.service.store.takes import Declaration, read_take


def commission(
    edit: RigEdit,
    actor: str,
    *,
    segments: int,
    settings: TrainingSettings,
    torque_nm: float | None = None,
    keep_takes: bool = True,
    activate: bool = True,
    note: str | None = None,
) -> Job:
    """Collect a tight take, then train on it and on the takes that are in use."""
    if obstacle := why_it_cannot_be_commissioned(edit.rig.settings):
        raise ConflictError(obstacle)
    _refuse_if_training(edit)
    _refuse_if_it_may_be_loose(edit)
    if not keep_takes:
        new_structure(edit)
    take = open_take(edit, actor, segments, Declaration(healthy=True, torque_nm=torque_nm))
    training = Training(
        takes=[*(earlier.id for earlier in takes_in_use(edit)), take.id],
        own_take=take.id,
        keep_takes=keep_takes,
        assembly=take.assembly,
        settings=settings,
        reference=edit.rig.settings.reference,
        activate=activate,
        note=note,
    )
    edit.log("commissioning.started", actor, note, take=take.id)
    return add_job(edit.connection, edit.rig.id, training, "collecting", edit.now, actor)


def why_it_cannot_be_commissioned(settings: RigSettings) -> str | None:
    acquisition = settings.acquisition
    if not (acquisition and acquisition.shakes and acquisition.excitation.kind == "sine"):
        return None
    return (
        "a fixed sine cannot be commissioned, since at one frequency loosening cannot be told "
        'from temperature or a sensor\'s gain: set excitation.kind to "noise", '
        '"stepped_sine" or "sweep"'
    )


def retrain(
    edit: RigEdit,
    actor: str,
    *,
    take_ids: list[int] | None,
    settings: TrainingSettings,
    activate: bool = True,
    note: str | None = None,
) -> Job:
    """Train on takes that are already recorded: by default, those in use."""
    _refuse_if_training(edit)
    if take_ids is None:
        refuse_if_collecting(edit)
        takes = takes_in_use(edit)
    else:
        takes = [read_take(edit.connection, edit.rig.id, one) for one in sorted(set(take_ids))]
    for take in takes:
        if take.status != "complete":
            raise ConflictError(f"take {take.id} is {take.status}")
        if take.question:
            raise ConflictError(f"take {take.id} must be confirmed or mended: {take.question}")
        if take.structure != takes[0].structure:
            raise ConflictError(
                f"takes {takes[0].id} and {take.id} are of different structures or sensors"
            )
    if not any(take.healthy for take in takes):
        raise ConflictError("there is no take of the tight joint to train on: commission it first")
    training = Training(
        takes=[take.id for take in takes],
        assembly=edit.state.assembly,
        settings=settings,
        reference=edit.rig.settings.reference,
        activate=activate,
        note=note,
    )
    edit.log("training.requested", actor, note, takes=training.takes)
    return add_job(edit.connection, edit.rig.id, training, "queued", edit.now, actor)


def add_version(
    edit: RigEdit,
    baseline: Baseline,
    actor: str,
    *,
    note: str | None,
    assembly: str | None,
    takes: list[int],
) -> int:
    version = add_baseline(
        edit.connection,
        edit.rig.id,
        baseline,
        created_at=edit.now,
        created_by=actor,
        note=note,
        assembly=assembly,
        takes=takes,
    )
    edit.log("baseline.added", actor, note, version=version)
    return version


def activate(edit: RigEdit, version: int, actor: str) -> None:
    """Score with this version from now on. An alarm stays until new segments clear it."""
    stored = read_version(edit.connection, edit.rig.id, version)
    acquisition = edit.rig.settings.acquisition
    measured = KIND_NAMES["frequency" if acquisition and acquisition.takes_passes else "time"]
    if acquisition and stored.summary.kind != measured:
        raise ConflictError(
            f"baseline {version} judges a {stored.summary.kind}, and {edit.rig.name} measures "
            f"{measured}s: commission it, or import a model that was trained on {measured}s"
        )
    edit.state.baseline = version
    edit.state.scored_assembly = _name_for_assembly(stored, edit.state)
    edit.state.trend_since, edit.state.training_error, edit.state.held_back = edit.now, None, None
    edit.state.suspects, edit.state.far_off = set(), FarOff()  # It may number its modes otherwise.
    edit.log("baseline.activated", actor, version=version)


def _name_for_assembly(stored: BaselineVersion, state: RigState) -> str | None:
    """An imported baseline has its own name for the assembly that it was imported for."""
    is_rebuilt = state.reassembled_at is not None and state.reassembled_at > stored.created_at
    return state.assembly if stored.takes or is_rebuilt else stored.assembly


def _refuse_if_it_may_be_loose(edit: RigEdit) -> None:
    """The new baseline would take the loose joint for tight, and clear its alarm."""
    refuse_if_found_loose(edit)
    connection, rig_id = edit.connection, edit.rig.id
    if not edit.alarms.is_active("joint") or vouching_check(connection, rig_id, edit.now, edit.now):
        return
    checks = read_checks(connection, rig_id)
    # A joint that was rebuilt may well alarm until it has a tight reference of its own.
    has_reference = any(t.healthy and t.assembly == edit.state.assembly for t in takes_in_use(edit))
    if has_reference or not (checks and checks[-1].kind == "reassembly"):
        raise ConflictError(
            "a joint alarm stands, which commissioning would hide: check the bolts, and first "
            "record a retightening, a reassembly, or an inspection that found them tight"
        )


def _refuse_if_training(edit: RigEdit) -> None:
    for job in unfinished_jobs(edit.connection, [edit.rig.id]):
        if isinstance(job.task, Training):
            raise ConflictError(f"a baseline is already being made (job {job.id}): wait for it")
