# @package _global_
# Vig et al.'s neutral references: the edit to "person", and the odds of "they".
defaults:
  - override /analysis: neurons
  - override /prompts: professions

max_examples: null
prompts:
  edit: person
