"""Kernels, threads, settings, progress and errors: what any computation needs."""
