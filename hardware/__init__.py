"""Real devices and files in, observations out."""
