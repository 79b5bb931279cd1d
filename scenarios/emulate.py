"""A virtual ESP32 that is carried through a scenario."""

from collections.abc import Sequence
from pathlib import Path

from hardware.emulator.air import TwinAir
from hardware.emulator.firmware import DEFAULT_FIRMWARE, firmware_named
from hardware.emulator.server import Emulator, paced_environment
from scenarios.scenario import Scenario, load_scenario
from twin.errors import InputError
from twin.io.files import PathLike
from twin.io.tables import write_table
from twin.world.profiles import Profile
from twin.world.world import World

_SITE, _TRUTH = "site.yaml", "truth.csv"


def emulate(
    scenario: PathLike | Scenario,
    out: PathLike | None = None,
    *,
    firmware: str = DEFAULT_FIRMWARE,
    table: bool = False,
    faults: Sequence[str] = (),
    speed: float = 1.0,
    tcp: int | None = None,
    link: PathLike | None = None,
    duration_s: float | None = None,
    seed: int | None = None,
) -> Emulator:
    """A board in the first walker's hand. Use it in a `with` block, where `port` names what to open.

    It is on a pseudo-terminal, or with `tcp` on that loopback port (0 takes a free one). The folder `out`
    gets the site at once, and the walk's truth at the end.
    """
    scenario = load_scenario(scenario)
    seed = scenario.seed if seed is None else seed
    site, env = scenario.site.on_floor(scenario.floor), paced_environment(speed)
    world = World(site, scenario.reality, scenario.walkers, seed, env=env)
    walker, esp32 = world.walkers[0], Profile.model_validate("esp32-20")
    device = walker.walk.device
    profile = device if device and device.tick_ps == esp32.tick_ps else esp32

    def write_site() -> None:
        if out is not None:
            for path in (Path(out, _SITE), Path(out, _TRUTH)):
                if path.exists():
                    raise InputError(f"{path}: exists already; choose another folder")
            site.save(Path(out, _SITE))

    def write_truth() -> None:
        if out is not None:
            write_table(world.truth(walker), Path(out, _TRUTH))

    return Emulator(
        env,
        TwinAir(world, walker, profile),
        firmware_named(firmware, table),
        faults=faults,
        tcp=tcp,
        link=link,
        duration_s=duration_s,
        seed=seed,
        on_start=write_site,
        on_end=write_truth,
    )
