# @package _global_
# Vig et al.'s head effects on Winogender.
defaults:
  - override /analysis: heads
  - override /prompts: winogender

max_examples: null
