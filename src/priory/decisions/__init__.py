"""Algorithms for deciding under uncertainty."""
