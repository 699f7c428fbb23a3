# @package _global_
# Vig et al.'s subsets of heads, chosen on filtered WinoBias dev and also scored on test.
defaults:
  - override /analysis: subsets
  - override /prompts: winobias

max_examples: null
analysis:
  filtered: true
  holdout: test
