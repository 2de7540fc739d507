"""Algorithms for reasoning over time."""
