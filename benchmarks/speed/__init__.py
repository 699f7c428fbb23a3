"""Mediation sweeps, timed beside their peers on the same work."""
