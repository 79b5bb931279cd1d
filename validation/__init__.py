"""Judging a track: metrics, plots, reports, and the public data sets."""
