"""The CSV logs of Android's WifiRttScan app."""

import csv
import math
import re

from hardware.logs.lines import FEW_VALID, MAC, UNNAMED, Attempt, LogParser, too_few_valid
from twin.io.tables import tidy_name

HEADER = re.compile(rb"Est\.? ?Range ?[^\w,;]{1,3}m\b", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d{1,16}(?:[.,]\d{1,20})?(?:[eE][-+]?\d\d?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,.\s]\d{3})+")
_MAC = re.compile(MAC.decode())
_BLANKS = ("nan", "n/a", "na", "null", "-")
_NUMERIC = ("time_ms", "est_range_m", "std_dev_m", "successes", "burst", "rssi_dbm")


class RttScanParser(LogParser):
    def __init__(self) -> None:
        super().__init__()
        self._names: list[str] = []
        self._separator = ","

    def _line(self, line: bytes) -> bool:
        text = line.decode("utf-8-sig", errors="replace")
        if HEADER.search(line):
            self._separator = max(",;\t", key=text.count)
            self._names = [tidy_name(cell).replace("d_bm", "dbm") for cell in self._cells(text)]
            return True
        if text.startswith("#"):
            return True
        cells = self._cells(text)
        row = dict(zip(self._names, cells, strict=False))
        attempt = self._attempt(row) if not any(cells[len(self._names) :]) else None
        if attempt:
            self._done.append(attempt)
        return attempt is not None

    def _cells(self, text: str) -> list[str]:
        cells = (
            next(csv.reader([text], delimiter=self._separator))
            if '"' in text
            else text.split(self._separator)
        )
        return [cell.strip(" \x7f") for cell in cells]

    def _attempt(self, row: dict[str, str]) -> Attempt | None:
        """Rows may be short, but not so short that the range or the AP's name could have been cut."""
        cells = ["" if (cell := row.get(name, "")).lower() in _BLANKS else cell for name in _NUMERIC]
        if _GROUPED.fullmatch(cells[0]):  # by a spreadsheet: the app writes whole milliseconds
            cells[0] = re.sub(r"\D", "", cells[0])
        ap = row.get("ap_mac") or row.get("ap_ssid") or row.get("peer_id") or UNNAMED
        named = (
            _MAC.fullmatch(ap) if "ap_mac" in self._names else ap != UNNAMED or "ap_ssid" not in self._names
        )
        range_is_whole = "est_range_m" in list(row)[:-1] or len(row) == len(self._names)
        if not (cells[0] and named and range_is_whole) or not all(
            map(_NUMBER.fullmatch, filter(None, cells))
        ):
            return None
        time_ms, range_m, std_m, valid, frames, rssi_dbm = (
            float(cell.replace(",", ".") or "nan") for cell in cells
        )
        attempt = Attempt(time_ms / 1000, ap.lower() if _MAC.fullmatch(ap) else ap)
        if valid == 0 or math.isnan(range_m):
            return attempt._replace(status="failed")
        if too_few_valid(valid, frames):
            return attempt._replace(rssi_dbm=rssi_dbm, status=FEW_VALID)
        return attempt._replace(range_m=range_m, rssi_dbm=rssi_dbm, std_m=math.nan if valid == 1 else std_m)
