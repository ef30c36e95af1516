"""A campaign as people are shown it. The command and the dashboard only pass these words on."""

from sqlalchemy import Connection

from boltwatch.models.extraction.responses import MIN_STEPS
from boltwatch.rest.shared_replies import Campaign, Outline, Position, Prompt
from boltwatch.service.alarms.wording import sentence
from boltwatch.service.config.schema import MIN_COMMISSIONING_SEGMENTS
from boltwatch.service.rigs.campaigns.conduct import prompt_id
from boltwatch.service.rigs.campaigns.schedule import Schedule, ScheduledTest, Step, stored_schedule
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.shaker import Acquisition
from boltwatch.service.store.campaigns import StoredCampaign, read_campaign
from boltwatch.service.store.rig_state import OpenCampaign, RigState, read_state

_UNMONITORED = (
    "The rig is not monitored meanwhile, and its baseline and takes stay as they are. Afterwards "
    "it is left stopped: tighten the joint, and record {} before you start it."
)


def outline_of(schedule: Schedule, rig: Rig, *, is_monitored: bool) -> Outline:
    torques = _listed(schedule.torques_nm)
    description = [
        f"Assemblies: {', '.join(schedule.assemblies)}.",
        f"Torques: {torques} N m. From {schedule.healthy_from_nm:g} up, it counts as tight.",
    ]
    description += [_describe_test(test, schedule) for test in schedule.tests]
    if is_monitored:
        is_reassembled = len(schedule.assemblies) > 1
        description.append(_UNMONITORED.format("the reassembly" if is_reassembled else "that"))
    return Outline(
        digest=schedule.digest,
        steps=schedule.step_count,
        records=schedule.record_count,
        duration_s=sum(step.duration_s for step in schedule.steps),
        description=description,
        is_simulated=bool(rig.settings.acquisition and rig.settings.acquisition.is_simulated),
    )


def _describe_test(test: ScheduledTest, schedule: Schedule) -> str:
    noun = "hit" if test.waits_for_hits else "record"
    text = f"Test {test.name}: {test.repeats} {noun}{'s' * (test.repeats > 1)}"
    if test.shakes:
        each = "each of " * (len(test.levels_rms) > 1)
        text += f" at {each}{_listed(test.levels_rms)} {schedule.instruments.level_unit} RMS"
    tight_torques = sum(torque >= schedule.healthy_from_nm for torque in schedule.torques_nm)
    tight = len(schedule.assemblies) * tight_torques * test.step_count * test.repeats
    if tight < MIN_COMMISSIONING_SEGMENTS:
        text += f". With only {tight} of the tight joint, there may be too few to train on"
    if 0 < (steps := len(test.excitation.frequencies_hz or ())) < MIN_STEPS:
        text += f". It has {steps} of the {MIN_STEPS} frequencies that training and a report need"
    return f"{text}."


def read_standing(connection: Connection, rig: Rig, campaign_id: int) -> Campaign:
    state = read_state(connection, rig.id)
    return standing_of(read_campaign(connection, rig.id, campaign_id), rig, state)


def standing_of(stored: StoredCampaign, rig: Rig, state: RigState) -> Campaign:
    schedule, progress, position = stored_schedule(stored.plan), state.campaign, None
    if progress and progress.id == stored.id and stored.status == "open":
        position = _position(schedule, progress, state)
    return Campaign(
        **stored.model_dump(exclude={"plan"}),
        outline=outline_of(schedule, rig, is_monitored=bool(position and state.baseline)),
        position=position,
    )


def _position(schedule: Schedule, progress: OpenCampaign, state: RigState) -> Position:
    step = schedule.steps[progress.step]
    last = None if progress.set_up_for is None else schedule.steps[progress.set_up_for]
    prompt = None
    if identity := prompt_id(state):
        prompt = Prompt(
            id=identity,
            instruction=_instruction(step, last),
            consequence=_consequence(schedule.run_from(progress.step)),
            starts_shaker=step.test.shakes,
        )
    left_s = sum(later.duration_s for later in schedule.steps[progress.step :])
    if progress.kept:
        left_s -= progress.kept * step.test.record_s + state.shaker.run * step.test.lead_in_s
    # One step's worth of trust in the plan keeps the first record from swaying it.
    pace = (progress.taken_s + step.duration_s) / (progress.planned_s + step.duration_s)
    hits = Acquisition.of(state.shaker).hits
    is_set = last is not None and last.setting == step.setting
    return Position(
        step=progress.step + 1,
        description=str(step),
        kept=progress.kept,
        repeats=step.test.repeats,
        rejected=progress.rejected,
        rejection=progress.rejection,
        hits=sentence(hits.text) if state.shaker.run and hits else None,
        is_measuring=state.shaker.run,
        pause=progress.pause and sentence(progress.pause),
        prompt=prompt,
        time_left_s=pace * left_s,
        settings_left=schedule.setting_count - step.setting - is_set,
    )


def _instruction(step: Step, last: Step | None) -> str:
    torque = f"{step.torque_nm:g} N m"
    if last and last.assembly != step.assembly:
        return (
            f"Take the joint apart, put it together as assembly {step.assembly}, and set its "
            f"bolts to {torque}."
        )
    if last and last.setting == step.setting:
        return f"Leave the bolts of assembly {step.assembly} at {torque}."
    return f"Set the bolts of assembly {step.assembly} to {torque}."


def _consequence(run: list[Step]) -> str:
    test = run[0].test
    if test.waits_for_hits:
        return "The shaker stays off, and the rig waits for your hits."
    if not test.shakes:
        return "The shaker stays off, and the rig listens."
    levels: dict[str, list[float]] = {}
    for step in run:
        levels.setdefault(step.test.name, []).append(step.level_rms or 0)
    unit = f"{run[0].level_unit} RMS"
    plays = ", then ".join(f"{name} at {_listed(each)} {unit}" for name, each in levels.items())
    lulls = " It falls still between steps." if len(run) > 1 else ""
    return f"The shaker will play {plays}.{lulls} Stay clear until the next prompt."


def _listed(values: tuple[float, ...] | list[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)
