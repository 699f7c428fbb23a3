# @package _global_
# Every number pair of English EWT, at every layer: for probes, and for steering.
defaults:
  - override /corpus: english_ewt
  - override /model: pythia

feature: number
max_pairs: null
layer: all
