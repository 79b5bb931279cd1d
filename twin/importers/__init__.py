"""Sites from drawings, one module for each format."""
