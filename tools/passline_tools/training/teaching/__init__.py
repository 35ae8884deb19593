"""Models from good parts alone."""
