"""Fitting the twin to recordings."""
