# @package _global_
defaults:
  - override /model: xlmr

max_pairs: 400 # about a third of them have an adjective

analysis:
  _target_: mutatis.analyses.treatment.adjectives.AdjectiveBias
  layer: ${layer}
  adjectives: null # a list such as [rico/rica,joven], or a file; null for the paper's 30
  statistic: median # as in the paper; its program takes the mean
  headline:
    section: effects
    rank: 4
    title: Adjective bias
    columns:
      Pairs: pairs/train
    panels:
      Adjective bias: [figures/adjectives]
