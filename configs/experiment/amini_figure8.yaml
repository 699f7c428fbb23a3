# @package _global_
# Figure 8 of Amini et al., on the pairs that they released: a grid of 48 runs of train.py.
# A setting on the command line, such as model=mbert, replaces that axis.
defaults:
  - override /corpus: amini_ancora

max_pairs: null
val_fraction: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mbert,xlmr,gpt2_spanish
      feature: gender,number
      position: focus,cls
      probe: logreg,svm
      data: original,augmented
