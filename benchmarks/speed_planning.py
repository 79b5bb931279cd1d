"""A whole plan beside Sionna RT's tracing, and a move beside a new map."""

import functools
import tempfile
from collections.abc import Iterator

import numpy as np

import indoortwin
from benchmarks.speed_radio import building, sionna_time_s
from benchmarks.timing import Case, best_time_s
from twin.site import Site
from twin.world.links import radio_tracer


def cases() -> Iterator[Case]:
    site, rng = Site(floors=[building()]), np.random.default_rng(0)

    def plan(walks: int) -> Site:
        radio_tracer.cache_clear()
        with tempfile.TemporaryDirectory() as folder:
            return indoortwin.plan(site, folder if walks else None, aps=16, walks=walks).site

    planned = plan(0)
    receivers_m = rng.uniform([1, 1, 1.2], [35, 21, 1.2], (625, 3))
    sionna_s = sionna_time_s(building(), planned.ap_positions_m, receivers_m, 1)
    for name, walks in (("planning 16 APs", 0), ("planning 16 APs, with verification and report", 6)):
        yield Case(
            name, best_time_s(functools.partial(plan, walks), 1), "Sionna RT, 10,000 links", sionna_s, 1
        )

    error_map = indoortwin.ErrorMap(planned)

    def move() -> float:
        error_map.move("ap1", rng.uniform([1, 1], [35, 21]))
        return error_map.p90_m()

    def redo() -> float:
        error_map.set_devices([])
        error_map.set_devices(planned.devices)
        return error_map.p90_m()

    yield Case("moving one of 16 APs", best_time_s(move), "tracing all 16 again", best_time_s(redo), 2)
