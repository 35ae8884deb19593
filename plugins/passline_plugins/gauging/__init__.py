"""Gauging to a fraction of a pixel: edges, lines and circles, and the sizes between them."""
