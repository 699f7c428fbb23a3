"""Whether a model uses what a probe finds: agreement and steering."""
