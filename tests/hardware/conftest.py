import math

import pandas as pd
import pytest

from hardware.capture import read_capture
from scenarios.emulate import emulate
from scenarios.record import record
from scenarios.scenario import Scenario


@pytest.fixture(scope="session")
def make_scenario():
    """A room with four APs and no outages, in which a board is carried to and fro."""

    def make(route=([2, 2], [10, 6]), **reality):
        corners = [[0.5, 0.5, 2.5], [11.5, 0.5, 2.5], [11.5, 7.5, 2.5], [0.5, 7.5, 2.5]]
        aps = [{"id": f"ap{n}", "position": at, "ssid": f'room "{n}"'} for n, at in enumerate(corners, 1)]
        aps[0] |= {"mac": "02-00-00-00-00-AA", "offset_m": 0.5}
        walls = [{"points": [[0, 0], [12, 0], [12, 8], [0, 8], [0, 0]]}]
        return Scenario.model_validate(
            {
                "site": {"floors": [{"walls": walls}], "access_points": aps},
                "walkers": [{"route": list(route), "loop": True, "speed_m_s": 0.3}],
                "reality": {"outages": {"after_success": 0}, "outliers": {"share": 0}} | reality,
            }
        )

    return make


@pytest.fixture(scope="session")
def scenario(make_scenario):
    return make_scenario()


@pytest.fixture
def short_waits(monkeypatch):
    """These pass on the wall clock at any speed."""
    monkeypatch.setattr("hardware.emulator.console._PROBE_S", 0.01)
    monkeypatch.setattr("hardware.emulator.initiator._UNPLUGGED_S", 0.5)


@pytest.fixture
def recorded(scenario, tmp_path):
    """Records the emulator, as fast as it will go, into tmp_path / "capture". Gives the ranges."""

    def run(*faults, board=(), **options) -> pd.DataFrame:
        options = {"duration_s": 40, "estimator": "huber", "timeout_s": 1.0} | options
        with emulate(scenario, faults=faults, **{"speed": math.inf} | dict(board)) as emulator:
            record(scenario.site, tmp_path / "capture", port=emulator.port, **options)
        return read_capture(tmp_path / "capture").observations.ranges

    return run
