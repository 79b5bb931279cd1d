"""One visit to the simulated building, from walkers to recordings."""

from collections.abc import Sequence

from twin.errors import InputError
from twin.observations import Observations
from twin.recording import Recording
from twin.site import Site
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
    terminals = start_ranging(world)
    if not terminals:
        raise InputError("nothing to record: the floor needs access points, and a walker needs a device")
    world.run(duration_s)
    recordings = {}
    for terminal in terminals:
        walk = terminal.walker.walk
        ranges, links = terminal.tables()
        recordings[walk.id] = Recording(
            Observations(ranges=ranges),
            truth=world.truth(terminal.walker),
            site=site,
            height_m=walk.height_m,
            source=walk.id,
            simulated=True,
            links=links,
        )
    return recordings
