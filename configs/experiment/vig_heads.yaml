# @package _global_
# Vig et al.'s head effects on WinoBias.
defaults:
  - override /analysis: heads
  - override /prompts: winobias

max_examples: null
