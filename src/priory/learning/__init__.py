"""Counting, the one EM loop, and search."""
