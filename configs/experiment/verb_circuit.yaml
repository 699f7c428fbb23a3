# @package _global_
# The circuit for subject-verb number in the sentences of English EWT.
defaults:
  - override /corpus: english_ewt
  - override /analysis: circuit

feature: number
max_pairs: null
max_examples: 300
analysis:
  relation: [verb, auxiliary]
  sizes: [20, 50, 100, 200, 300, 500, 1000, 2000]
  random_circuits: 1
