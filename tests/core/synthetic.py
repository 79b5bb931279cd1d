"""Ranges from a formula, which owe nothing to the simulator."""

import numpy as np

import indoortwin
from twin.ranges import range_table
from twin.tracks import truth_table

APS_M = np.array([[0, 0, 2.6], [14, 1, 2.8], [15, 10, 2.5], [1, 11, 2.7], [7, -1, 2.4], [8, 12, 2.9]])


def site_at(aps_m=APS_M):
    return indoortwin.Site(access_points=[{"id": f"ap{n}", "position": list(p)} for n, p in enumerate(aps_m)])


def circle_m(time_s):
    return np.column_stack([7.5 + 4 * np.cos(time_s / 8), 5.5 + 3 * np.sin(time_s / 8)])


def walk(path=circle_m, seconds=60, noise_m=0.0, seed=0, aps_m=APS_M, stagger_s=0.0, period_s=1.0, bias=None):
    """`bias(ap, xy_m)` is added to the ranges."""
    ap = np.tile(np.arange(len(aps_m)), round(seconds / period_s))
    time_s = np.arange(len(ap)) // len(aps_m) * period_s + ap * stagger_s
    xy_m = path(time_s)
    range_m = np.linalg.norm(np.column_stack([xy_m, np.full(len(ap), 1.2)]) - aps_m[ap], axis=1)
    range_m += np.random.default_rng(seed).normal(0, noise_m, len(ap)) + (bias(ap, xy_m) if bias else 0)
    ranges = range_table(time_s, [f"ap{n}" for n in ap], range_m)
    return indoortwin.Recording(indoortwin.Observations(ranges), truth_table(time_s, *xy_m.T), site_at(aps_m))


def standing_at(x_m, y_m):
    return lambda time_s: np.tile([x_m, y_m], (len(time_s), 1))


def judge(recording, **options):
    return indoortwin.score(indoortwin.locate(recording, **options), recording).iloc[0]
