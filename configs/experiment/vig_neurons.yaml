# @package _global_
# Vig et al.'s neuron effects on Professions.
defaults:
  - override /analysis: neurons
  - override /prompts: professions

max_examples: null
