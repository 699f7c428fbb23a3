"""Causal questions for language models: naturalistic causal probing and causal mediation."""
