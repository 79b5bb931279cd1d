"""The studio: one page in the browser, and the loopback server behind it."""
