# @package _global_
# evaluate.py: the estimates of two treebanks and of the templates, on the released pairs.
defaults:
  - override /analysis: ate
  - override /corpus: amini_ancora

max_pairs: null
analysis:
  compare: [amini_gsd, templates] # the templates have only gender
