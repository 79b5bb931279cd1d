"""One visit to the simulated building, from walkers to recordings."""

from collections.abc import Sequence

import pandas as pd

from twin.errors import InputError
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.site import Site
from twin.world.aids import AidSources
from twin.world.anchors import start_anchors
from twin.world.phone import Phone
from twin.world.ranging import start_ranging
from twin.world.reality import Reality
from twin.world.walkers import Walk
from twin.world.world import World


def simulate_visit(
    site: Site,
    reality: Reality,
    walks: Sequence[Walk],
    duration_s: float | None,
    seed: int,
    visit: str = "test",
) -> dict[str, Recording]:
    """A recording for each walker who carries a terminal, by the walker's id."""
    world = World(site, reality, walks, seed, visit)
    carriers = [walker for walker in world.walkers if walker.walk.device]
    if not carriers or not site.devices:
        raise InputError(
            "nothing to record: the floor needs access points or anchors, and a walker needs a device"
        )
    terminals = {terminal.walker: terminal for terminal in start_ranging(world)}
    speakers = start_anchors(world, carriers[0])
    phones = {walker: Phone(world, walker, speakers) for walker in carriers if speakers}
    aids = AidSources(world, carriers)
    world.run(duration_s)
    recordings = {}
    for walker in carriers:
        ranges, links = terminals[walker].tables() if terminals else (range_table(), None)
        audio, sweeps = phones[walker].record() if phones else (None, None)
        pace = phones[walker].pace if phones else 1.0
        truth = world.truth(walker)
        recordings[walker.walk.id] = Recording(
            Observations(ranges=_on_clock(ranges, pace), audio=audio, aids=aids.of(walker, pace)),
            truth=_on_clock(_at_stops(truth) if reality.truth_at_stops_only else truth, pace),
            site=site,
            height_m=walker.walk.height_m,
            source=walker.walk.id,
            simulated=True,
            links=None if links is None else _on_clock(links, pace),
            sweeps=sweeps,
        )
    return recordings


def _at_stops(truth: pd.DataFrame) -> pd.DataFrame:
    place_m = truth[["x_m", "y_m"]]
    moving = (place_m.diff().abs().sum(axis=1) > 1e-9) | (place_m.diff(-1).abs().sum(axis=1) > 1e-9)
    return truth.assign(x_m=truth["x_m"].mask(moving), y_m=truth["y_m"].mask(moving))


def _on_clock(table: pd.DataFrame, pace: float) -> pd.DataFrame:
    """Every stream of a terminal is stamped by the clock that samples its audio."""
    return table.assign(time_s=table["time_s"] * pace)
