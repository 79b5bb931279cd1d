"""The console output of ESP-IDF's FTM example, in every dialect, and of Arduino's."""

import array
import functools
import math
import re
from collections import Counter

import numpy as np

from hardware.logs import esp_frames
from hardware.logs import esp_messages as messages
from hardware.logs.esp_clock import LogClock
from hardware.logs.esp_session import Result, Session, Summary
from hardware.logs.lines import CUT, INCOMPLETE, TICK_S, UNNAMED, Attempt, LogParser

Match = re.Match[bytes]
_ARDUINO_SESSION_S = 0.3  # with the example's 16 frames
_BRACKET = ord("[")  # a time prefix starts with this, a digit or a capital
_OVERRUN_S = 0.18  # less than the shortest default session
_LONG_SESSION_SPARE_S = 0.8  # one of over 24 frames lasts 1.4 s, so it may overrun by this much more


class EspParser(LogParser):
    """A message is known by its words, wherever it stands in a line and whatever its tag."""

    def __init__(self, *, keep_history: bool = True) -> None:
        super().__init__()
        self.clock = LogClock()
        self.is_arduino = False
        self._handlers = {name: getattr(self, f"_on_{kind}") for name, kind in messages.KINDS.items()}
        self._session: Session | None = None
        self._ssid: str | None = None  # asked for, until a session takes it
        self._target: str | None = None
        self._joined: str | None = None
        self._layouts: dict[bytes, tuple[np.ndarray, int]] = {}
        self._layout = (np.empty(0, np.int64), 0)
        self._planned_s, self._last_s = math.nan, 0.0
        self._prints_summaries = self._prints_macs = self._timed_out = False
        self._keep_history = keep_history
        self._overruns_s = array.array("f")
        self._names: Counter[tuple[str, str]] = Counter()

    def give_up(self, status: str) -> list[Attempt]:
        """Close the open session, if there is one. It has this status unless it got as far as a result."""
        self._close(status)
        return self._take()

    def ssids(self) -> dict[str, str]:
        """By MAC: the SSID that commands gave most often for it."""
        return dict(names for names, _ in reversed(self._names.most_common()))

    def spliced(self) -> np.ndarray:
        """Which attempts ended so much later than usual that lost lines must have joined two sessions."""
        overrun_s = np.array(self._overruns_s)
        known_s = overrun_s[~np.isnan(overrun_s)]
        usual_s = max(np.quantile(known_s, 0.5, method="lower"), 0) if len(known_s) else 0
        return overrun_s > usual_s + _OVERRUN_S

    def _parse(self, text: bytes) -> None:
        found, cells, lines = esp_frames.split_messages(np.frombuffer(text, np.uint8))
        search, handlers, clock, unused = messages.MESSAGE.search, self._handlers, self.clock, set()
        for line, start, end, uptime_ms, width in zip(*found.T.tolist(), strict=True):
            if width:
                self._on_rows(cells[start:end], width)
                continue
            if (
                uptime_ms < 0
                and text[start] <= _BRACKET
                and (prefix := messages.TIME_PREFIX.match(text, start, end))
            ):
                self._on_time_prefix(prefix)
                if prefix.end() == end:
                    continue
            match = search(text, start, end)
            if match is None:
                if uptime_ms >= 0 or text[end] in b"\r\n":  # else it is a prefix to the message that follows
                    unused.add(line)
                if self._session and messages.REMNANT.search(text, start, end):
                    self._session.damaged = True
                continue
            if uptime_ms >= 0 and not clock.advance(uptime_ms / 1000):
                self._on_boot(match)
                clock.advance(uptime_ms / 1000)
            while match:
                handlers[match.lastgroup or ""](match)
                match = search(text, start, end) if (start := match.end()) < end else None
        self.lines += lines
        self.unused_lines += len(unused)

    def _end(self) -> None:
        self._close(INCOMPLETE)

    def _open(self) -> Session:
        if self._session:
            self._close(INCOMPLETE)
        session = self._session = Session(self.clock.now_s)
        session.ssid, session.mac = self._ssid, self._target or (None if self._ssid else self._joined)
        self._ssid = self._target = None
        return session

    def _ended(self, session: Session) -> None:
        if session.ended_s is None:
            session.ended_s = self.clock.now_s
            session.overrun_s = self.clock.uptime_s - session.start_uptime_s - self._planned_s

    def _close(self, unfinished: str) -> None:
        session, self._session = self._session, None
        if session is None:
            return
        result = session.result(self.clock.now_s, self._prints_summaries and not self.is_arduino)
        # With the line that names the responder lost, an echoed SSID may be another session's.
        nameless = session.mac is None and not session.started and self._prints_macs
        if result.status == INCOMPLETE or (nameless and result.status == "ok"):
            result = Result(status=unfinished)
        ended_s = self.clock.now_s if session.ended_s is None else session.ended_s
        middle_s = (session.began_s + ended_s) / 2 if session.began_s <= ended_s else ended_s
        self._last_s = round(max(middle_s, self._last_s + TICK_S), 3)
        self._done.append(Attempt(self._last_s, session.mac or session.ssid or UNNAMED, *result))
        if self._keep_history:
            spare_s = _LONG_SESSION_SPARE_S if session.summary and session.summary.frames > 24 else 0.0
            self._overruns_s.append(session.overrun_s - spare_s if result.status == "ok" else math.nan)
            if session.mac and session.ssid:
                self._names[session.mac, session.ssid] += 1

    def _fail(self, session: Session, status: str) -> None:
        session.failure = session.failure or status
        self._close(INCOMPLETE)

    def _before_result(self) -> Session:
        """The open session, unless it already has a result, in which case lines were lost."""
        session = self._session
        if not session or session.summary or session.failure:
            return self._open()
        # Only the oldest driver, which names no MAC, prints its table before its summary.
        return self._open() if session.has_table and self._prints_macs else session

    def _on_time_prefix(self, prefix: Match) -> None:
        if prefix[1]:
            self.clock.set_time_of_day(3600 * int(prefix[1]) + 60 * int(prefix[2]) + float(prefix[3]))
        elif self._session is None or not self._session.started:
            self.clock.set_rough_uptime(int(prefix[4]) / 1000)

    def _on_boot(self, _: Match) -> None:
        self._close("rebooted")
        self.clock.reboot()
        self._ssid = self._target = self._joined = None
        self._prints_summaries = self._prints_macs = False

    def _on_command(self, match: Match) -> None:
        if command := match["command"]:
            self._ssid = _ssid_in(command)

    def _on_scanning(self, match: Match) -> None:
        self._ssid = _name(match["sought"])

    def _on_not_found(self, _: Match) -> None:
        if self._ssid:
            self._fail(self._open(), "not_found")

    def _on_target(self, match: Match) -> None:
        self._target = _name(match["target"].lower())

    def _on_connected(self, match: Match) -> None:
        self._joined = _name(match["joined_mac"].lower())
        if self._keep_history:
            self._names[self._joined, _name(match["joined"])] += 1

    def _on_request(self, _: Match) -> None:
        self._open()

    def _on_start(self, match: Match) -> None:
        session = self._session
        if (
            not session
            or session.started
            or session.has_mode
            or session.ended_s is not None
            or session.failure
        ):
            session = self._open()
        mac, delay, delay_ms = match.group("mac", "delay", "delay_ms")
        if mac:
            session.mac, self._prints_macs = mac.lower().decode(), True
        delay_s = int(delay) + int(delay_ms) / 1000 if delay_ms else int(delay or 0) / 1000
        session.started = bool(mac or delay)
        session.began_s, session.start_uptime_s = self.clock.now_s + delay_s, self.clock.uptime_s + delay_s

    def _on_mode(self, match: Match) -> None:
        session = self._session
        if not session or session.has_mode or session.ended_s is not None or session.failure:
            session = self._open()
        session.has_mode = self._prints_macs = True
        self._planned_s = (int(match["bursts"]) - 1) * int(match["period"]) / 1000

    def _on_summary(self, match: Match) -> None:
        session = self._before_result()
        valid, frames, ns, ps, rssi = match.group("valid", "frames", "ns", "ps", "rssi")
        # The digits after the point are picoseconds without padding: 8.52 is 8.052 ns.
        session.summary = Summary(int(valid), int(frames), 1000 * int(ns) + int(ps), float(rssi or "nan"))
        self._prints_summaries = True
        self._ended(session)

    def _on_report(self, _: Match) -> None:
        session = self._session if self._session and not self._session.has_table else self._open()
        session.has_table = True
        self._ended(session)

    def _on_header(self, match: Match) -> None:
        if match[0] not in self._layouts:
            names = match[0].replace(b" ", b"").split(b"|")[1:-1]
            place = np.array([names.index(name) if name in names else -1 for name in esp_frames.COLUMNS])
            if (place[2:6] < 0).any():
                place[2:6] = -1
            self._layouts = {match[0]: (place, len(names))}
        self._layout = self._layouts[match[0]]
        self._table(self._session if self._session and self._session.sums is None else self._open())

    def _table(self, session: Session) -> np.ndarray:
        if session.sums is None:
            place = self._layout[0].tolist()
            session.has_table, session.has_stamps = True, place[2] >= 0
            session.has_rtts = session.has_stamps or place[1] >= 0
            session.sums = np.zeros(esp_frames.LAST_T1 + 1)
            self._ended(session)
        return session.sums

    def _on_rows(self, cells: np.ndarray, width: int) -> None:
        place, columns = self._layout
        if width == columns:
            self.unused_lines += esp_frames.add_frames(
                cells, place, self._table(self._session or self._open())
            )
            return
        self.unused_lines += len(cells)
        if self._session:
            self._session.damaged = True

    def _on_estimate(self, match: Match) -> None:
        self._estimated(self._session or self._open(), float(match["metres"]))

    def _estimated(self, session: Session, printed_m: float) -> None:
        session.printed_m = printed_m
        self._ended(session)
        self._close(INCOMPLETE)

    def _on_peer_failed(self, match: Match) -> None:
        mac, session = _name(match["peer"].lower()), self._session
        if not session or session.summary or (session.started and session.mac not in (None, mac)):
            session = self._open()
        session.mac = mac
        self._fail(session, messages.STATUSES[int(match["status"] or 0)])

    def _on_cause(self, match: Match) -> None:
        session = self._before_result()
        session.failure = messages.CAUSES[match[0]]
        self._ended(session)

    def _on_ending(self, match: Match) -> None:
        status = messages.ENDINGS[match[0]]
        # A time-out's second line may come after the next command.
        follows_timeout, self._timed_out = self._timed_out and status == "terminated", status == "timeout"
        if self._session and not follows_timeout:
            self._fail(self._session, status)

    def _arduino_session(self) -> Session:
        """Arduino's example announces only its first session, and stamps none of its own lines."""
        self.is_arduino, session = True, self._session or self._open()
        if not (self.clock.is_wall or session.started):
            self.clock.now_s = session.began_s = max(self.clock.now_s, self._last_s + _ARDUINO_SESSION_S)
        return session

    def _on_arduino_estimate(self, match: Match) -> None:
        self._estimated(self._arduino_session(), float(match["arduino_metres"]))

    def _on_arduino_error(self, match: Match) -> None:
        self._fail(self._arduino_session(), messages.ARDUINO_STATUSES.get(match["error"], "failed"))

    def _on_harmless(self, _: Match) -> None:
        pass


@functools.lru_cache(maxsize=4096)
def _ssid_in(command: bytes) -> str | None:
    option = messages.SSID_OPTION.search(command) if command.startswith(b"ftm ") else None
    ssid = option and (option[1] or option[2])
    return _name(re.sub(rb"\\(.)", rb"\1", ssid)) if ssid else None


def _name(text: bytes) -> str:
    return text.rstrip(b" " + CUT).decode(errors="replace")
