"""Answers past the limits of exact inference: estimates, with bounds."""
