"""The building, the observation types and the simulated world."""
