"""Experiments: scenario files, and the jobs that tie the layers together."""
