"""Sound in a building: air, surfaces, responses and the sweeps that anchors play."""
