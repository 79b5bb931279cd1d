"""Surveyed points that the user marks while recording."""

import logging
import math
import re
from collections.abc import Callable, Iterable

log = logging.getLogger(__name__)

_NUMBER = r"[-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+)"
_MARK = re.compile(rf"(via +)?[(\[]?({_NUMBER})(?: *[,;] *|\s+)({_NUMBER})[)\]]?", re.IGNORECASE)
_STANDING_STEP_S = 0.5
_BREAK_S = 0.001

Point = tuple[float, float]


class Marks:
    """`X Y` is a place to stand until an empty line. `via X Y` is passed, on a straight line from the last mark.

    When nobody stands, an empty line takes the next planned point. Truth between two places to stand is unknown,
    which a row of NaN says.
    """

    def __init__(self, planned: Iterable[Point], write: Callable[[dict[str, float]], None]) -> None:
        self._planned, self._write = iter(planned), write
        self._standing: Point | None = None
        self._written_s = -math.inf

    def read(self, line: str, time_s: float) -> None:
        line = line.strip()
        if not line and self._standing:
            self._leave(time_s)
            log.info("Left the point")
        elif not line and (point := next(self._planned, None)):
            self._stand(point, time_s)
        elif mark := _MARK.fullmatch(line):
            point = float(mark[2]), float(mark[3])
            (self._pass if mark[1] else self._stand)(point, time_s)
        else:
            log.warning(
                "'%s' is not a mark: type X Y in metres, via X Y, or nothing to leave a point", line[:40]
            )

    def tick(self, time_s: float, step_s: float = _STANDING_STEP_S) -> None:
        if self._standing and time_s >= self._written_s + step_s:
            self._row(time_s, self._standing)

    def _leave(self, time_s: float) -> None:
        self.tick(time_s, 0)
        self._standing = None

    def _stand(self, point: Point, time_s: float) -> None:
        self._standing = None  # a new point without leaving the last says nothing about when that was left
        if self._written_s > -math.inf:
            self._row(self._written_s, (math.nan, math.nan))
        self._row(time_s, point)
        self._standing = point
        log.info("Standing at (%g, %g); press Enter before you move", *point)

    def _pass(self, point: Point, time_s: float) -> None:
        self._standing = None
        self._row(time_s, point)
        log.info("Passed (%g, %g)", *point)

    def _row(self, time_s: float, point: Point) -> None:
        self._written_s = max(time_s, self._written_s + _BREAK_S)
        self._write({"time_s": self._written_s, "x_m": point[0], "y_m": point[1]})
