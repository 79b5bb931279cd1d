"""`tracker` on sweeps, and its hand-over to and from Wi-Fi."""
