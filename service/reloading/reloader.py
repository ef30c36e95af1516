"""Brings a running service into line with its file, or with what another replica has applied.

The store is changed first, in one transaction, and memory and the workers then follow it. So a
failure either changes nothing or is made good by `keep_up`.
"""

import logging
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import Config, RigSettings, load_config
from boltwatch.service.delivery.dispatcher import Dispatcher
from boltwatch.service.errors import ConflictError, RefusalError
from boltwatch.service.reloading.enactment import Enactment, InForce, digest_of, read_in_force
from boltwatch.service.reloading.minutes import Minutes, Step
from boltwatch.service.reloading.restart import check_for_restart
from boltwatch.service.reloading.roster import Roster
from boltwatch.service.rigs.link import LocalLink
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.settings import SharedSettings, read_own, read_shared, save_own
from boltwatch.service.workers.crew import Assignment, Crew

REMOTE_ALLOWANCE_S = 3.0
"""Beyond its ramp, for a remote worker to hear of a stop and to confirm it."""
_POLL_S = 0.1
_OUTDATED = "another replica has applied newer rigs or targets than those in this replica's file"

log = logging.getLogger(__name__)


class Reload(BaseModel, use_attribute_docstrings=True):
    file: str
    """The one that the service read."""
    steps: list[Step]
    """Empty if nothing changed."""
    stopped: list[str]
    """The rigs that were running, and have been told to stop."""
    unconfirmed: list[str]
    """Those whose workers have not confirmed 0 V, and may still be shaking."""
    needs_restart: list[str]
    """The keys that differ from those in use, and apply only at a restart."""


class Reloader:
    def __init__(
        self,
        config: Config,
        file: Path | None,
        database: Database,
        switchboard: Switchboard,
        recent: RecentSegments,
        clock: Clock,
    ) -> None:
        """Applies `config`, which was read from `file`. No worker runs until `crew` is open."""
        self.file = file and file.absolute()
        self.config = self._own = config
        """With the rigs in force, which may be those of another replica's file."""
        self.roster = Roster({})
        self.shared = SharedSettings(subscriptions=config.subscriptions())
        self.outbox = Outbox(lambda: self.config, lambda: self.shared.subscriptions)
        self.dispatcher = Dispatcher(database, clock)
        self.crew = Crew()
        self._database, self._switchboard = database, switchboard
        self._recent, self._clock = recent, clock
        self._replica = "" if database.is_sqlite else _replica_name(config.data_dir)
        self._own_digest = ""
        self._file_seen: tuple[int, int] | None = None
        self._reloading = threading.Lock()
        self._adopting = threading.Lock()
        self._apply(config, "(start)", is_start=True)
        if self.is_outdated:
            log.warning("%s, so those are used", _OUTDATED)

    @property
    def is_outdated(self) -> bool:
        return self._own_digest != self.shared.file_digest

    def reload(self, actor: str, config: Config | None = None) -> Reload:
        """Apply the file, or `config` in its place. A refusal has changed nothing.

        Returns once the shakers that must stop are at rest.
        """
        with self._reloading:
            minutes, needs_restart = self._apply(config or self._read_file(), actor, is_start=False)
            ended_well = self.crew.dismiss_all_but(self._assignments())
            with suppress(StoreUnavailableError, OSError):  # `keep_up` sees to the rest.
                self._switchboard.refresh_tokens()
                self._tend()
        remote = [name for name in minutes.stopped if name not in ended_well]
        unconfirmed = [name for name, is_at_rest in ended_well.items() if not is_at_rest]
        return Reload(
            file=str(self.file),
            steps=minutes.steps,
            stopped=minutes.stopped,
            unconfirmed=unconfirmed + self._wait_for_rest(remote),
            needs_restart=needs_restart,
        )

    def follow_store(self) -> None:
        """Take on the rigs that another replica has applied. It waits for no worker."""
        with self._database.read() as connection:
            if read_shared(connection).revision <= self.shared.revision:
                return
            in_force = read_in_force(connection)
        self._adopt(in_force)
        self._file_seen = None
        self._switchboard.refresh_tokens()

    def keep_up(self) -> None:
        """Do what another replica's reload calls for, or what a failure left undone."""
        with self._reloading:
            self.follow_store()
            self._follow_file()
            self._tend()

    def settle(self) -> None:
        """Decide what carries on from before, and start the workers if `crew` is open."""
        with self._reloading:
            self._tend()

    def _read_file(self) -> Config:
        if self.file is None:
            raise ConflictError("this service was not started from a configuration file")
        try:
            return load_config(self.file)
        except OSError as error:
            raise RefusalError(f"cannot read {self.file}: {error.strerror}") from error

    def _without_restart(self, wanted: Config) -> Config:
        server = self._own.server.model_copy(update={"public_url": wanted.server.public_url})
        live = {key: getattr(wanted, key) for key in ("rigs", "targets", "storage")}
        return self._own.model_copy(update=live | {"server": server})

    def _apply(self, config: Config, actor: str, *, is_start: bool) -> tuple[Minutes, list[str]]:
        senders = self.dispatcher.prepare(config.targets)
        in_force = None
        while in_force is None:
            with self._database.read() as connection:
                enactment = Enactment(connection, config, self._replica, is_start=is_start)
            if enactment.is_outdated and not is_start:
                raise ConflictError(f"{_OUTDATED}: give this one the same file")
            check_for_restart(config, enactment.needs_restart)
            with self._database.write(lock="rigs") as connection:
                minutes = Minutes(connection, self._make_rig, self._clock(), actor, is_start)
                if enactment.is_current(connection):
                    in_force = enactment.write(minutes)
        self._own, self._own_digest = self._without_restart(config), enactment.digest
        self.dispatcher.use(senders)
        self._adopt(in_force)
        self._file_seen = _stamp(self.file)
        return minutes, enactment.needs_restart

    def _make_rig(self, rig_id: int, settings: RigSettings) -> Rig:
        return Rig(rig_id, settings, self._database, self.outbox, self._clock)

    def _adopt(self, in_force: InForce) -> None:
        with self._adopting:
            if in_force.shared.revision >= self.shared.revision:
                self.roster = self.roster.following(in_force.rigs, self._make_rig, self._recent)
                self.shared = in_force.shared
            posts = self.roster.posts.values()
            rigs = tuple(post.rig.settings for post in posts)
            self.config = self._own.model_copy(update={"rigs": rigs})
            controls = {post.rig.name: post.control for post in posts if post.control}
            self._switchboard.arrange(rigs, controls)

    def _tend(self) -> None:
        posts, assignments = self.roster.posts.values(), self._assignments()
        self.crew.dismiss_all_but(assignments)
        for post in posts:
            if not post.is_settled:
                post.settle()
        self.crew.hire(assignments)

    def _assignments(self) -> dict[Path, Assignment]:
        if not any(rig.has_local_worker for rig in self._own.rigs):
            return {}  # What another replica's file calls local is not on this machine.
        board, assignments = self._switchboard, {}
        with self._adopting:
            for post in self.roster.posts.values():
                if (rig := post.rig.settings).acquisition and rig.has_local_worker:
                    link = LocalLink(post.pipeline, board.line(rig.name), post.simulator)
                    folder = board.folder(rig.name)
                    assignments[folder] = Assignment(rig.name, rig.acquisition, link)
        return assignments

    def _follow_file(self) -> None:
        """The store has no secrets, so a replica needs its own file to have the same targets."""
        if self.file is None or self._file_seen == (stamp := _stamp(self.file)):
            return
        if self._file_seen is not None and not self.is_outdated:
            return  # An edit waits for a reload.
        try:
            config = self._read_file()
            if (digest := digest_of(config)) != self.shared.file_digest:
                raise ConflictError(_OUTDATED)
            senders = self.dispatcher.prepare(config.targets)
        except RefusalError as error:
            log.warning("the rigs are up to date, but the targets may not be: %s", error)
        else:
            with self._database.write() as connection:
                own = read_own(connection, self._replica).model_copy(update={"file_digest": digest})
                save_own(connection, self._replica, own)
            self._own = self._own.model_copy(update={"targets": config.targets})
            self._own_digest = digest
            self.dispatcher.use(senders)
        self._file_seen = stamp

    def _wait_for_rest(self, stopped: list[str]) -> list[str]:
        """Returns the rigs that have not confirmed their stop in time."""
        began_s, unconfirmed = time.monotonic(), []
        for name in stopped:
            acquisition = self.roster.post(name).rig.settings.acquisition
            patience_s = REMOTE_ALLOWANCE_S + (acquisition.ramp_down_s if acquisition else 0)
            while self._may_be_shaking(name):
                if time.monotonic() - began_s > patience_s:
                    unconfirmed.append(name)
                    break
                time.sleep(_POLL_S)
        return unconfirmed

    def _may_be_shaking(self, name: str) -> bool:
        try:
            return self._switchboard.line(name).status().pending
        except RefusalError:
            return True


def _stamp(file: Path | None) -> tuple[int, int]:
    with suppress(OSError):
        if file:
            return (status := file.stat()).st_mtime_ns, status.st_size
    return 0, 0


def _replica_name(data_dir: Path) -> str:
    """A host's name would not do, since a container gets a new one each time."""
    file = data_dir / "replica"
    if not file.exists():
        file.write_text(secrets.token_hex(8), encoding="ascii")
    return file.read_text(encoding="ascii")
