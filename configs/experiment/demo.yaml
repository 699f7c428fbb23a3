# @package _global_
# A small grid of train.py for a first report: both kinds of probe, at every layer of mBERT.
max_pairs: 300
layer: all

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      feature: gender,number
      position: focus,cls
      data: original,augmented
