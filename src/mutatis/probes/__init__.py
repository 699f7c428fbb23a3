"""Probes as LightningModules, with their metrics, controls and checkpoints."""
