# @package _global_
# Vig et al.'s control: head effects in a model with random weights.
defaults:
  - override /analysis: heads
  - override /prompts: winobias

max_examples: null
model:
  random: true
