"""The real station against a simulated line: to watch it, and to prove it under faults."""
