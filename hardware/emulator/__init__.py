"""A virtual ESP32 that runs Espressif's FTM example."""
