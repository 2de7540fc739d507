"""Draws from a network, and estimates with error bars."""
