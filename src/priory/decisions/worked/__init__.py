"""Worked solutions of decision problems."""
