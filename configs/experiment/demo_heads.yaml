# @package _global_
# One short sweep of evaluate.py over GPT-2's attention heads, for a first report.
defaults:
  - override /analysis: heads

max_examples: 16
