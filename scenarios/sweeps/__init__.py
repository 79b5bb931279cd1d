"""Scenario sweeps: many settings, many seeds, and every estimator on the same data."""
