"""How much the console changes a track, and what an hour and a large log cost in memory."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import indoortwin
from benchmarks.esp_logs import printed_log
from hardware.emulator.firmware import FIRMWARES, TABLE
from twin.ranges import range_table
from twin.world.frames import frame_ranges_m


class Outcome(NamedTuple):
    ranges: pd.DataFrame
    track: pd.DataFrame


def through_the_console(
    scenario: indoortwin.Scenario, folder: Path, estimator: str, duration_s: float, **board: Any
) -> tuple[Outcome, Outcome]:
    """What `record` makes of the emulator, and what the estimator makes of the twin's own frames."""
    emulator, rows = indoortwin.emulate(scenario, speed=math.inf, **board), []
    measure = emulator.air.frames

    def tapped(index: int, start_s: float, offsets_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stamps_ps, rssi_dbm = measure(index, start_s, offsets_s)
        frame_m = frame_ranges_m(stamps_ps)
        valid = ~np.isnan(frame_m)
        if len(offsets_s) > 1 and valid.mean() >= 0.25:  # a scan takes one frame
            time_s, ap = start_s + offsets_s.mean(), emulator.air.responders[index].id
            rows.append(
                (time_s, ap, frame_m[valid].mean(), rssi_dbm[valid].mean().round(), frame_m[valid].std())
            )
        return stamps_ps, rssi_dbm

    emulator.air.frames = tapped
    with emulator:
        track = indoortwin.record(
            scenario.site, folder, port=emulator.port, estimator=estimator, duration_s=duration_s
        )
    ranges = indoortwin.load_recording(folder).observations.ranges
    heard = ranges.dropna(subset="range_m")
    direct = range_table(*zip(*rows[: len(heard)], strict=True))
    direct["std_m"] = direct["std_m"].where(heard["std_m"].notna().to_numpy())  # only the table shows it
    # The console's times are in steps of 10 ms, which can move an epoch's edge, so both tracks take those.
    retimed = pd.concat([direct.assign(time_s=heard["time_s"].to_numpy()), ranges[ranges["range_m"].isna()]])
    direct_track = indoortwin.locate(retimed, scenario.site, estimator=estimator, online=True)
    return Outcome(heard, track), Outcome(direct, direct_track)


def resident_mb(field: str = "VmRSS") -> float:
    """On Linux."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1000


def large_log(folder: Path) -> None:
    block = b"".join(printed_log(replace(FIRMWARES["5.3.0"], table=TABLE), [5.0] * 200, frames=32)[0])
    for megabytes in (1, 10, 100, 1000):
        with (folder / "large.log").open("wb") as file:
            file.writelines([block] * math.ceil(megabytes * 1e6 / len(block)))
        attempts = len(indoortwin.read_log(folder / "large.log").observations.ranges)
        print(f"A log of {megabytes} MB: {attempts} attempts, peak memory {resident_mb('VmHWM'):.0f} MB")


def agreement(folder: Path) -> None:
    scenario = indoortwin.load_scenario("demo")
    for estimator in ("huber", "tracker"):
        for table in (True, False):
            live, direct = through_the_console(
                scenario, folder / f"{estimator}-{table}", estimator, 150, table=table
            )
            apart = (
                (
                    live.ranges[["time_s", "range_m"]].reset_index(drop=True)
                    - direct.ranges[["time_s", "range_m"]]
                )
                .abs()
                .max()
            )
            track_m = np.hypot(*(live.track[axis] - direct.track[axis] for axis in ("x_m", "y_m")))
            print(
                f"{estimator}, table {table}: {len(live.ranges)} ranges at most {apart['range_m']:.1e} m and "
                f"{apart['time_s']:.3f} s apart; "
                f"fixes {track_m.median():.1e} m apart at the median, {track_m.max():.1e} m at most"
            )


def an_hour(folder: Path) -> None:
    scenario, memory_mb = indoortwin.load_scenario("demo"), {}
    faults = ["garbage", "unflagged", "hang@300", "reboot@600", "one-frame@900", "stall@1200", "unplug@1500"]
    faults += ["rejected:ap2@1800", "silent:ap3@2100", "absent:ap4@2400", "offset:ap5@2700"]

    def watch(update: indoortwin.LiveUpdate) -> None:
        if (minute := int(update.fix.time_s // 600 * 10)) not in memory_mb:
            memory_mb[minute] = round(resident_mb(), 1)

    with indoortwin.emulate(scenario, speed=math.inf, faults=faults) as board:
        track = indoortwin.record(
            scenario.site, folder / "hour", port=board.port, duration_s=3605, on_update=watch
        )
    print(
        f"An hour with faults: {track['x_m'].count()} fixes in {len(track)} epochs; MB by minute {memory_mb}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measurement in (large_log, agreement, an_hour):
            measurement(Path(scratch))
