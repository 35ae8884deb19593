"""Seeded generators of parts whose truth is known exactly."""
