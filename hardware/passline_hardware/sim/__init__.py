"""A simulated line on real protocols, on loopback alone."""
