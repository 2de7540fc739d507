"""Frames and files of cases, to integer codes and back."""
