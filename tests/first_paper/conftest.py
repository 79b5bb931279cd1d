import numpy as np
import pytest

from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_table

APS_M = np.array([[0, 0, 2.8], [10, -1, 2.8], [20, 0, 2.8], [20, 12, 2.8], [10, 13, 2.8], [0, 12, 2.8]])


@pytest.fixture(scope="session")
def site():
    return Site(access_points=[{"id": f"ap{n}", "position": each.tolist()} for n, each in enumerate(APS_M)])


@pytest.fixture(scope="session")
def lap(site):
    """A lap of an ellipse. In the east half, `wall_m` is added to the ranges of the two western APs."""

    def make(seed=0, epochs=150, noise_m=0.1, wall_m=0.0, offset_m=0.0, step_s=1.0, change=None):
        time_s, angle = np.arange(epochs) * step_s, np.linspace(0, 2 * np.pi, epochs)
        x_m, y_m = 10 + 7 * np.cos(angle), 6 + 4 * np.sin(angle)
        place_m = np.column_stack([x_m, y_m, np.full(epochs, 1.2)])
        range_m = np.linalg.norm(place_m[:, None] - APS_M, axis=2) + offset_m
        range_m += np.random.default_rng(seed).normal(0, noise_m, range_m.shape)
        range_m[np.ix_(x_m > 10, [0, 5])] += wall_m
        if change:
            change(range_m)
        ranges = range_table(np.repeat(time_s, 6), np.tile(site.ap_ids, epochs), range_m.ravel())
        truth = truth_table(time_s, x_m, y_m, region=np.where(x_m > 10, "east", "west"))
        return Recording(Observations(ranges=ranges), truth, site)

    return make
