"""Real and virtual boards: record, calibrate, emulate and replay."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import (
    EstimatorName,
    EstimatorOptions,
    FloorName,
    Height,
    OutFolder,
    ScenarioArgument,
    Seed,
    SiteFile,
    Surveys,
    parse_options,
)
from indoortwin.terminal import printable, say, show_table

if TYPE_CHECKING:
    from hardware.emulator.server import Emulator
    from scenarios.live import LiveUpdate

app = Typer()

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Captures, tables or logs.")]
NeededSite = Annotated[Path, Option("--site", metavar="SITE", help="A site file or a list of APs.")]
Duration = Annotated[
    float | None, Option("--duration", metavar="S", min=0.001, help="Default: until Ctrl-C.")
]
Speed = Annotated[
    float, Option("--speed", metavar="TIMES", help="Of real time; inf is as fast as it will go.")
]
Rate = Annotated[int, Option("--rate", metavar="HZ", min=1000, max=768_000, help="The audio sample rate.")]
Firmware = Annotated[
    str, Option("--firmware", metavar="RELEASE", help="4.3.0, 4.4.0, 5.1.1, 5.3.0, 5.5.2 or arduino.")
]
Table = Annotated[
    bool, Option("--table", help="Print the per-frame table, which the stock build leaves out.")
]
Faults = Annotated[
    list[str] | None,
    Option(
        "--fault",
        metavar="NAME[:AP][@S]",
        help="Once: hang, reboot, one-frame, stall, unplug. From then on: rejected, silent, absent, offset, "
        "unflagged, unsupported, garbage, editing. Repeatable.",
    ),
]
Tcp = Annotated[
    int | None,
    Option("--tcp", metavar="PORT", help="A loopback socket, not a pseudo-terminal. 0 picks a port."),
]
Link = Annotated[Path | None, Option("--link", metavar="PATH", help="A fixed name for the pseudo-terminal.")]


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C ends the work in good order, and a second one at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        threading.Thread(target=stop.set).start()  # the code that was interrupted may hold the event's lock

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _typed_lines() -> Iterator[str]:
    # Unbuffered, because a thread that waits in sys.stdin would hold its lock when the program ends.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
        yield from (line.decode(errors="replace") for line in typed)


def _show(update: LiveUpdate) -> None:
    fix = update.fix
    place = f"x {fix.x_m:7.2f}  y {fix.y_m:7.2f} m" if math.isfinite(fix.x_m) else fix.status
    if fix.covariance_m2 is not None and math.isfinite(fix.x_m):
        place += f"  ±{math.sqrt(abs(fix.covariance_m2.trace())):5.2f}"
    ranges = (
        f"{ap} {'-' if math.isnan(range_m) else f'{range_m:.2f}'}" for ap, range_m in update.ranges_m.items()
    )
    print(printable(f"{fix.time_s:9.2f} s  {place}   {'  '.join(ranges)}").rstrip(), flush=True)


def _serve(emulator: Emulator) -> None:
    with _stop_on_signals() as stop, emulator:
        print(emulator.port, flush=True)
        say("The board starts when a program opens that port. Ctrl-C stops it.")
        emulator.wait(stop)
    say(f"Served {emulator.time_s:.1f} s; the output's greatest lag was {1000 * emulator.most_lag_s:.1f} ms")


@app.command()
def record(
    site: NeededSite,
    out: OutFolder,
    port: Annotated[
        str | None, Option("--port", metavar="PORT", help="The ESP32: /dev/ttyUSB0, COM3 or a pyserial URL.")
    ] = None,
    baud: Annotated[int, Option(min=300, help="Of the board's console.")] = 115_200,
    frames: Annotated[int, Option(help="In each session: 8, 16, 24, 32 or 64.")] = 16,
    ap: Annotated[list[str] | None, Option(metavar="ID", help="Range only this AP. Repeatable.")] = None,
    timeout: Annotated[float, Option(metavar="S", help="Reset a board that takes longer to answer.")] = 6.0,
    microphone: Annotated[
        str | None, Option(metavar="DEVICE", help="default, a number or part of a name.")
    ] = None,
    rate: Rate = 48_000,
    bridge: Annotated[
        str | None, Option(metavar="PORT", help="A BLE bridge for the anchors' prior messages.")
    ] = None,
    duration: Duration = None,
    points: Annotated[
        Path | None, Option(metavar="TABLE", help="Planned points (x_m, y_m), which Enter marks in turn.")
    ] = None,
    estimator: EstimatorName = "tracker",
    survey: Surveys = None,
    height: Height = None,
    floor: FloorName = None,
    option: EstimatorOptions = None,
) -> None:
    """Record an ESP32 or a microphone, and show the position live.

    To mark a surveyed point, type X Y and Enter when you stand on it, and Enter again before you leave.
    """
    with _stop_on_signals() as stop:
        track = indoortwin.record(
            site,
            out,
            port=port,
            baud=baud,
            frames=frames,
            aps=ap or (),
            timeout_s=timeout,
            microphone=microphone,
            rate_hz=rate,
            bridge=bridge,
            duration_s=duration,
            marks=_typed_lines(),
            points=points,
            estimator=estimator,
            survey=survey or (),
            height_m=height,
            floor=floor,
            on_update=_show,
            stop=stop,
            **parse_options(option),
        )
    say(f"Wrote the capture {out}: {track['x_m'].count()} fixes in {len(track)} epochs")


@app.command()
def offsets(
    inputs: Inputs,
    site: NeededSite,
    out: Annotated[Path, Option(metavar="SITE", help="The site with the offsets in it.")],
    distance: Annotated[
        float | None, Option(metavar="M", help="Between the antennas. Without it, marked points give it.")
    ] = None,
    ap: Annotated[str | None, Option(metavar="ID", help="Where an input names several APs, or none.")] = None,
    height: Height = None,
) -> None:
    """Measure each AP's range offset at a known distance, and store it in the site."""
    show_table(
        indoortwin.calibrate_offsets(inputs, site, out, distance_m=distance, ap=ap, height_m=height)[1]
    )
    say(f"Wrote {out}")


@app.command()
def emulate(
    scenario: ScenarioArgument,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the site, and the walk's truth.")] = None,
    firmware: Firmware = "5.5.2",
    table: Table = False,
    fault: Faults = None,
    speed: Speed = 1.0,
    tcp: Tcp = None,
    link: Link = None,
    duration: Duration = None,
    seed: Seed = None,
) -> None:
    """Carry a virtual ESP32 through a scenario, and print the port on which it speaks the stock console."""
    _serve(
        indoortwin.emulate(
            scenario,
            out,
            firmware=firmware,
            table=table,
            faults=fault or (),
            speed=speed,
            tcp=tcp,
            link=link,
            duration_s=duration,
            seed=seed,
        )
    )


@app.command()
def replay(
    inputs: Inputs,
    site: SiteFile = None,
    out: Annotated[Path | None, Option(metavar="TRACK", help="A .csv, .parquet or .tum file.")] = None,
    speed: Speed = 1.0,
    estimator: EstimatorName = "tracker",
    survey: Surveys = None,
    height: Height = None,
    floor: FloorName = None,
    option: EstimatorOptions = None,
    board: Annotated[bool, Option("--emulate", help="Play it out through a virtual ESP32 instead.")] = False,
    firmware: Firmware = "5.5.2",
    table: Table = False,
    fault: Faults = None,
    tcp: Tcp = None,
    link: Link = None,
) -> None:
    """Play a recording against the clock into an online estimator, and report the lag."""
    if board or fault or link or tcp is not None:
        if out is not None:
            raise indoortwin.InputError("--out is for a track, and a virtual board makes none")
        _serve(
            indoortwin.replay_as_board(
                inputs,
                site,
                speed=speed,
                firmware=firmware,
                table=table,
                faults=fault or (),
                tcp=tcp,
                link=link,
                floor=floor,
            )
        )
        return
    with _stop_on_signals() as stop:
        played = indoortwin.replay(
            inputs,
            site,
            out,
            speed=speed,
            estimator=estimator,
            survey=survey or (),
            height_m=height,
            floor=floor,
            on_update=_show,
            stop=stop,
            **parse_options(option),
        )
    say(played.lag_summary())


@app.command()
def signals(
    site: Annotated[Path, Argument(metavar="SITE", help="A site with anchors.")],
    out: OutFolder,
    rate: Rate = 48_000,
    level: Annotated[float, Option(metavar="DB", help="The peak, in dB below full scale.")] = -6.0,
    seconds: Annotated[float, Option(metavar="S", help="Repeat the loop to at least this length.")] = 0.0,
    floor: FloorName = None,
) -> None:
    """Write the WAV file that each anchor loops, and one with a channel for each."""
    paths = indoortwin.signals(site, out, rate_hz=rate, level_db=level, seconds=seconds, floor=floor)
    say(f"Wrote {len(paths)} files to {out}. The channels of all-anchors.wav are {', '.join([*paths][:-1])}")
