"""From a drawing to a verified layout of devices."""
