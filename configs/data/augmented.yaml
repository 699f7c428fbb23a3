# The causal probe.
name: augmented
match_size: false # keep only as many examples as data=original has
