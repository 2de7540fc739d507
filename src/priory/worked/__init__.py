"""Worked solutions: the steps of an algorithm, in exact arithmetic."""
