"""Markov chains: functions on a matrix whose rows are distributions of the next state."""
