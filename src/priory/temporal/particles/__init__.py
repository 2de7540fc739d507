"""Particle filtering."""

from priory.temporal.particles.method import Particles

__all__ = ["Particles"]
