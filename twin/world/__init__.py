"""The simulated world: SimPy processes for events, numba kernels for signals."""
