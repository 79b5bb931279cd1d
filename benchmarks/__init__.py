"""Speed beside peers, and the accuracy figures in the docs."""
