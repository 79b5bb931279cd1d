"""Terminals that scan the APs in turn and contend for them."""

import array
from collections import defaultdict

import numpy as np
import pandas as pd
import simpy

from twin.errors import InputError
from twin.io.tables import MAX_ROWS
from twin.progress import steps
from twin.ranges import range_table
from twin.world.doors import Process
from twin.world.frames import frame_ranges_m
from twin.world.links import Link
from twin.world.profiles import Profile
from twin.world.walkers import Walker
from twin.world.world import World

_BATCH = 1024  # sessions rendered at once, which bounds the memory for paths and frames


class Terminal:
    """Sessions are scheduled as events, and their signals are rendered afterwards in batches."""

    def __init__(
        self, world: World, walker: Walker, profile: Profile, responders: list[simpy.Resource]
    ) -> None:
        self.walker, self._world, self._profile, self._responders = walker, world, profile, responders
        self._links = [Link(world, walker, profile, ap) for ap in world.site.access_points]
        self._frame_offsets_s = profile.frame_offsets_s()
        # For each AP and outcome, the times at which it came about.
        self._log: dict[tuple[int, str], array.array] = defaultdict(lambda: array.array("d"))
        world.env.process(self._scan())

    def _scan(self) -> Process:
        env, profile = self._world.env, self._profile
        delays = [self._world.stream("delay", self.walker.walk.id, link.ap.id) for link in self._links]
        ap_positions_m = self._world.site.ap_positions_m
        session_s = float(self._frame_offsets_s[-1]) + profile.frame_spacing_s
        (least_s, most_s), attempts = profile.start_delay_s, 0
        while attempts < MAX_ROWS:
            next_scan_s = env.now + profile.scan_period_s
            chosen = list(range(len(self._links)))
            if profile.max_aps:
                distance_m = np.linalg.norm(
                    ap_positions_m - self.walker.position_m(np.array([env.now])), axis=1
                )
                chosen = sorted(distance_m.argsort()[: profile.max_aps].tolist())
            attempts += len(chosen)
            for index in chosen:
                delay_s = least_s + (most_s - least_s) * delays[index].random()
                if self._links[index].is_down(env.now):
                    yield env.timeout(profile.timeout_s)
                    self._log[index, "no_response"].append(env.now)
                    continue
                with self._responders[index].request() as turn:
                    if not turn.triggered:
                        yield turn | env.timeout(profile.timeout_s)
                    if not turn.triggered:
                        self._log[index, "busy"].append(env.now)
                        continue
                    yield env.timeout(delay_s + session_s)
                    self._log[index, "session"].append(env.now - session_s)
            yield env.timeout(max(next_scan_s - env.now, 0))
        raise InputError(f"walker '{self.walker.walk.id}' is over the limit of {MAX_ROWS:,} ranging attempts")

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The range table, and the truth about each of its rows."""
        parts = []
        for (index, outcome), times in steps(sorted(self._log.items()), "Ranging"):
            link, time_s = self._links[index], np.array(times)
            if outcome == "session":
                parts += [self._render(link, time_s[i : i + _BATCH]) for i in range(0, len(time_s), _BATCH)]
            else:
                parts.append(pd.DataFrame({"time_s": time_s, "ap": link.ap.id, "status": outcome}))
        if not parts:
            raise InputError(
                f"the run is too short for walker '{self.walker.walk.id}' to finish one ranging attempt"
            )
        columns = [*range_table().columns]
        rows = pd.concat(parts).reindex(columns=[*columns, "true_range_m", "los"])
        rows = rows.sort_values("time_s", kind="stable", ignore_index=True)
        links = rows[["time_s", "ap", "true_range_m", "los"]].astype({"los": "boolean"})
        return range_table(**rows[columns]), links

    def _render(self, link: Link, start_s: np.ndarray) -> pd.DataFrame:
        sessions = link.measure(start_s, self._frame_offsets_s)
        frame_m = frame_ranges_m(sessions.frames.stamps_ps)
        valid = ~np.isnan(frame_m)
        count = valid.sum(axis=1)
        count = np.where(count >= frame_m.shape[1] / 4, count, np.nan)
        range_m = np.nansum(frame_m, axis=1) / count
        return pd.DataFrame(
            {
                "time_s": sessions.time_s,
                "ap": link.ap.id,
                "range_m": range_m,
                "rssi_dbm": np.rint((sessions.frames.rssi_dbm * valid).sum(axis=1) / count),
                "std_m": np.sqrt(np.nansum((frame_m - range_m[:, None]) ** 2, axis=1) / count),
                "status": np.select(
                    [count > 0, sessions.frames.outage], ["ok", "no_response"], "weak_signal"
                ),
                "true_range_m": sessions.true_range_m,
                "los": sessions.los,
            }
        )


def start_ranging(world: World) -> list[Terminal]:
    """A terminal for each walker who carries one. A responder serves one session at a time."""
    responders = [simpy.Resource(world.env) for _ in world.site.access_points]
    return [
        Terminal(world, walker, walker.walk.device, responders)
        for walker in world.walkers
        if walker.walk.device and responders
    ]
