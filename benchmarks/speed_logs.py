"""Reading an ESP32 log. No library does this, so the peers are a console-parsing library and a plain script."""

import io
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import textfsm

from benchmarks.esp_logs import printed_log
from benchmarks.timing import Case, best_time_s
from hardware.emulator.firmware import FIRMWARES, TABLE
from hardware.logs import read_log
from hardware.logs.lines import M_PER_RTT_PS

_ROW = r"\|\s*\d+\|\s*\d+\s*\|\s*(\d+)\s*\|\s*(\d+)\s*\|\s*(\d+)\s*\|\s*(\d+)\s*\|"
_TEMPLATE = r"""Value MAC (\S+)
Value NS (\d+)
Value PS (\d+)
Value List T1 (\d+)
Value List T2 (\d+)
Value List T3 (\d+)
Value List T4 (\d+)

Start
  ^.*?\|\s*\d+\|\s*\d+\s*\|\s*${T1}\s*\|\s*${T2}\s*\|\s*${T3}\s*\|\s*${T4}\s*\|
  ^.*Starting FTM session with ${MAC}
  ^.*Avg raw RTT: ${NS}\.${PS}
  ^.*Estimated RTT -> Record
"""


def with_textfsm(path: Path) -> pd.DataFrame:
    rows = []
    for mac, ns, ps, *stamps in textfsm.TextFSM(io.StringIO(_TEMPLATE)).ParseText(path.read_text()):
        t1, t2, t3, t4 = np.array(stamps, np.int64)
        rtt_ps = ((t4 - t1) - (t3 - t2)).mean() if len(t1) else 1000 * int(ns) + int(ps)
        rows.append((mac, rtt_ps * M_PER_RTT_PS))
    return pd.DataFrame(rows, columns=["ap", "range_m"])


def with_a_script(path: Path) -> pd.DataFrame:
    """For a clean log of one layout in which nothing fails. It keeps no times and checks nothing."""
    row, rows, rtts_ps, mac = re.compile(_ROW), [], [], ""
    with path.open() as file:
        for line in file:
            if stamps := row.search(line):
                t1, t2, t3, t4 = map(int, stamps.groups())
                rtts_ps.append((t4 - t1) - (t3 - t2))
            elif "Starting FTM" in line:
                mac, rtts_ps = line.split()[6], []
            elif "Estimated RTT" in line:
                rows.append((mac, sum(rtts_ps) / len(rtts_ps) * M_PER_RTT_PS))
    return pd.DataFrame(rows, columns=["ap", "range_m"])


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "console.log")
        for name, table, peers in (
            ("with frame tables", TABLE, {"TextFSM": with_textfsm, "a plain regex script": with_a_script}),
            ("of summaries", (), {"TextFSM": with_textfsm}),
        ):
            lines, _ = printed_log(
                replace(FIRMWARES["5.5.2"], table=table), np.linspace(3, 30, 300), frames=32
            )
            block = b"".join(lines)
            path.write_bytes(block * round(20e6 / len(block)))
            ours_m = read_log(path).observations.ranges["range_m"]
            ours_s = best_time_s(lambda: read_log(path), 3)
            for peer, read in peers.items():
                np.testing.assert_allclose(read(path)["range_m"], ours_m, atol=1e-6)
                yield Case(
                    f"ESP32 log {name}, 20 MB", ours_s, peer, best_time_s(lambda read=read: read(path), 1), 2
                )
