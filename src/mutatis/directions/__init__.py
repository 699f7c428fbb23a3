"""Directions in a model's activations, as things to keep and to apply."""
