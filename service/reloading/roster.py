"""The rigs of a running service. A reload replaces the roster whole, and keeps what it can."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.service.config.schema import RigSettings, current_names
from boltwatch.service.errors import NotFoundError
from boltwatch.service.rigs.pipeline import Pipeline
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.shaker import ShakerControl, forget_shaker
from boltwatch.service.rigs.simulator import SimulatorControl, set_up_simulator
from boltwatch.service.rigs.viewing import SpectrumFinder
from boltwatch.service.rigs.watch import check_baseline


@dataclass
class Post:
    """All that hangs on one rig. It is made anew only if the rig's acquisition changes."""

    rig: Rig
    pipeline: Pipeline
    spectra: SpectrumFinder
    control: ShakerControl | None = None
    simulator: SimulatorControl | None = None
    is_settled: bool = False

    def refitted(self) -> "Post":
        post = replace(self, control=None, simulator=None, is_settled=False)
        if acquisition := self.rig.settings.acquisition:
            post.control = ShakerControl(self.rig, acquisition)
            if isinstance(acquisition.device, Simulation):
                post.simulator = SimulatorControl(self.rig, acquisition.device, post.control)
        return post

    def settle(self) -> None:
        """Decide what carries on from before. Any earlier local worker must have ended."""
        if not self.rig.settings.retired:
            set_up_simulator(self.rig, self.simulator)
            if self.control:
                self.control.on_service_start()
            else:
                forget_shaker(self.rig)
            check_baseline(self.rig)
            self.rig.begin_timekeeping()
        self.is_settled = True


class Roster:
    def __init__(self, posts: Mapping[int, Post]) -> None:
        self.posts = posts
        """By the rig's id, retired ones included."""
        self._by_name = {post.rig.name: post for post in posts.values()}
        self._names = current_names([post.rig.settings for post in posts.values()])
        self.watched = {
            name: post.rig for name, post in self._by_name.items() if not post.rig.settings.retired
        }

    def post(self, name: str) -> Post:
        """Also by the name in its `renamed_from`."""
        if name not in self._names:
            raise NotFoundError(f"there is no rig named {name!r}")
        return self._by_name[self._names[name]]

    def following(
        self,
        rigs: Mapping[int, RigSettings],
        make_rig: Callable[[int, RigSettings], Rig],
        recent: RecentSegments,
    ) -> "Roster":
        """The next roster. Each `Rig` lives on with its new settings, so none can be stale."""
        posts = {}
        for rig_id, settings in rigs.items():
            if (post := self.posts.get(rig_id)) is None:
                rig = make_rig(rig_id, settings)
                post = Post(rig, Pipeline(rig, recent), SpectrumFinder(rig, recent)).refitted()
            else:
                old, post.rig.settings = post.rig.settings, settings
                if old.retired and not settings.retired:
                    post.rig.watched_since = post.rig.clock()
                if old.retired != settings.retired or not old.acquires_as(settings):
                    post = post.refitted()
            posts[rig_id] = post
        return Roster(posts)
