"""Slow work on the open document, one job at a time. Each public method is an address under /api."""

from collections.abc import Callable
from typing import Any, Literal

from serial.tools.list_ports import comports

from indoortwin.studio import views
from indoortwin.studio.folder import Folder
from indoortwin.studio.jobs import Job
from indoortwin.studio.session import Session
from indoortwin.studio.views import Json
from scenarios.drafts import names_only_data
from scenarios.inputs import load_site
from scenarios.playback import Playback, follow, play
from scenarios.record import record
from scenarios.run import run
from scenarios.workbench import Workbench
from twin.errors import InputError
from twin.io.documents import Model


class Goal(Model):
    """The part of a planning brief that names no file."""

    aps: int | None = None
    anchors: int | None = None
    target_p90_m: float | None = None
    kind: str | None = None
    replace: bool = False
    redundant: bool = False
    mounts: Literal["any", "ceiling", "wall"] = "any"
    walks: int = 0


class Work:
    def __init__(self, session: Session, folder: Folder, board: str | None) -> None:
        self._session, self._folder, self._board = session, folder, board
        self._job: Job | None = None
        self._playback: Playback | None = None

    @property
    def _bench(self) -> Workbench:
        return Workbench(self._session.document.scenario)

    def _start(self, kind: str, work: Callable[[Job], Any], **about: Any) -> Json:
        if self.running():
            raise InputError("another job is running: wait for it to end, or cancel it")
        self._job = Job(kind, work, about)
        return self._job.about

    def ports(self) -> list[str]:
        """A port may be any pyserial URL, so the page chooses among these and never types one."""
        return [*filter(None, [self._board]), *(port.device for port in comports())]

    def optimise(self, goal: Goal) -> Json:
        bench = self._bench

        def work(_: Job) -> Json:
            planned = bench.plan(**goal.model_dump())
            layout = planned.site.model_dump(mode="json", include={"access_points", "anchors", "frame_s"})
            return {"layout": layout, "simulated_p90_m": planned.verification and planned.verification.p90_m}

        return self._start("optimise", work)

    def simulate(self, estimators: list[str]) -> Json:
        scenario = self._bench.scenario
        entrants = [each for each in scenario.estimators if each.title in estimators]
        if not entrants or not all(map(names_only_data, entrants)):
            raise InputError("choose estimators that name no code or file; the command line runs the others")

        def work(_: Job) -> Json:
            self._playback = Playback.of(run(scenario, estimators=entrants))
            return views.playback_view(scenario.name, self._playback)

        return self._start("simulate", work)

    def play(self, name: str) -> Json:
        path, site = self._folder.recording(name), self._bench.level

        def work(_: Job) -> Json:
            self._playback = play(path, site)
            return views.playback_view(name, self._playback)

        return self._start("play", work)

    def record(self, name: str, port: str | None = None, microphone: bool = False) -> Json:
        if port is not None and port not in self.ports():
            raise InputError(f"{port}: not one of this computer's serial ports; --board offers another")
        out, site = self._folder.new_name(name), self._bench.level

        def work(job: Job) -> None:
            record(
                site,
                out,
                port=port,
                microphone="default" if microphone else None,
                on_update=lambda update: job.updates.append(views.fix_view(update.fix)),
                stop=job.stop,
            )

        return self._start("record", work, name=self._folder.name(out), **views.level_view(site))

    def watch(self, name: str) -> Json:
        """A capture that `indoortwin record` is writing."""
        path = self._folder.recording(name)

        def work(job: Job) -> None:
            for fix in follow(path, job.stop):
                job.updates.append(views.fix_view(fix))

        return self._start("watch", work, name=name, **views.level_view(load_site(path)))

    def report(self, of: Literal["layout", "walk"]) -> Json:
        bench, write = self._bench, self._playback and self._playback.report
        if of == "layout":
            return self._start("report", lambda _: bench.plan().report(), of=of)
        if not write:
            raise InputError("simulate a walk first, or play a capture that has truth")
        return self._start("report", lambda _: write(), of=of)

    def running(self) -> Json | None:
        """For a page that was reloaded meanwhile."""
        return self._job.about if self._job and self._job.running else None

    def job(self, since: int = 0) -> Json:
        if self._job is None:
            raise InputError("no job has been started")
        return self._job.status(since)

    def cancel(self) -> None:
        if self._job:
            self._job.stop.set()

    def __enter__(self) -> Work:
        return self

    def __exit__(self, *_: object) -> None:
        if self._job:
            self._job.finish()
