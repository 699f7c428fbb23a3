"""Estimators, geometry, divergences and intervals: tensors in, frozen records out."""
