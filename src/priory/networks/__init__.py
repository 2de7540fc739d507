"""Bayesian and Markov networks, and the questions that they answer."""
