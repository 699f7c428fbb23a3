# @package _global_
# Vig et al.'s subsets of neurons, in blocks of 96.
defaults:
  - override /analysis: subsets
  - override /prompts: professions

max_examples: null
analysis:
  site: neuron
  holdout: 0
