"""Worked solutions of a network's questions."""
