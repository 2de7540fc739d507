"""Frames and files to variables, codes and sequences, and back."""
