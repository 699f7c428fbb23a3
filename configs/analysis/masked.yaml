# @package _global_
defaults:
  - override /model: xlmr

max_pairs: 200 # a pair costs up to six forward passes

analysis:
  _target_: mutatis.analyses.masked.MaskedPredictions
  layer: ${layer}
