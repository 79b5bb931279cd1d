"""Ranging logs, recognised by their content."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hardware.logs import android, iw, rtt_scan
from hardware.logs.esp import EspParser
from hardware.logs.lines import INCOMPLETE, UNNAMED, Attempt, Lines, LogParser, plain
from hardware.logs.mapped import Columns, read_mapped
from twin.errors import InputError
from twin.io.files import PathLike, existing_file
from twin.io.tables import MAX_ROWS, is_parquet
from twin.observations import Observations
from twin.progress import steps
from twin.ranges import range_table
from twin.recording import Recording

log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 20
_ESP = re.compile(
    rb"FTM (?:session|Estimate:|Error:|procedure|Initiator|[Rr]eport:|Measurements)|Estimated RTT - |ftm_station: "
)
_FORMATS: dict[type[LogParser], re.Pattern[bytes]] = {
    rtt_scan.RttScanParser: rtt_scan.HEADER,
    iw.IwParser: iw.PEER,
    android.AndroidParser: android.RESULT,
    EspParser: _ESP,
}


def read_log(path: PathLike, columns: Columns | None = None, missing: Sequence[float] = ()) -> Recording:
    """Read a device's log or a table. `columns` maps a table's names, and `missing` lists its codes for no range."""
    path = existing_file(path)
    if columns or missing or is_parquet(path):
        return read_mapped(path, columns or {}, missing)
    chunks = _chunks(path)
    parser = _parser_for(next(chunks))
    if parser is None:
        try:
            return read_mapped(path, {})
        except InputError:  # a log may start with much else
            parser = next(filter(None, map(_parser_for, chunks)), None)
            if parser is None:
                raise
    return _parse(path, parser)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _parser_for(chunk: bytes) -> LogParser | None:
    """The format whose mark comes first."""
    text = plain(Lines().feed(chunk + b"\n"))
    for part in (text[:8192], text):
        marks = {found.start(): kind for kind, mark in _FORMATS.items() if (found := mark.search(part))}
        if marks:
            return marks[min(marks)]()
    return None


def _batches(path: Path, parser: LogParser) -> Iterator[list[Attempt]]:
    count = 0
    for chunk in steps(_chunks(path), "Reading", -(-path.stat().st_size // _CHUNK_BYTES)):
        attempts = parser.feed(chunk)
        count += len(attempts)
        if count > MAX_ROWS:
            raise InputError(f"{path}: over the limit of {MAX_ROWS:,} ranging attempts")
        yield attempts
    yield parser.finish()


def _parse(path: Path, parser: LogParser) -> Recording:
    parts = [pd.DataFrame(attempts) for attempts in _batches(path, parser) if attempts]
    if not parts:
        raise InputError(f"{path}: no ranging attempt in its {parser.lines:,} lines")
    rows, ssids = pd.concat(parts, ignore_index=True), {}
    if isinstance(parser, EspParser):
        rows.loc[parser.spliced(), ["range_m", "rssi_dbm", "std_m", "status"]] = [*[np.nan] * 3, INCOMPLETE]
        ssids = parser.ssids()
        uses = Counter(ssids.values())
        macs = {ssid: mac for mac, ssid in ssids.items() if uses[ssid] == 1}
        rows["ap"] = rows["ap"].replace(macs)
        if not parser.clock.is_read:
            log.warning("%s: the log has no times, so they are counted from the attempts", path)
    log.info("%s: could not use %d of %d lines", path, parser.unused_lines, parser.lines)
    if unnamed := int((rows["ap"] == UNNAMED).sum()):
        log.info(
            "%s: %d of %d attempts name no AP, and are listed as '%s'", path, unnamed, len(rows), UNNAMED
        )
    return Recording(Observations(ranges=range_table(**rows)), source=str(path), ssids=ssids)
