"""Observations in, track out."""
