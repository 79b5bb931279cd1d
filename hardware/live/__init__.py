"""Recording from real devices."""
