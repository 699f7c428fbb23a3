# @package _global_
# The exact effect of each head along its paths to the logits, or to chosen receivers.
defaults:
  - override /model: gpt2
  - override /prompts: ioi

analysis:
  _target_: mutatis.analyses.circuits.paths.Paths
  receiver: logits # or a list, such as [query:9.9,key:9.6,value:10.0,mlp:11]
  mlps: held # or recomputed, so that a path may pass through MLPs
  metric: auto # log_odds, but probability_difference for greater_than; or as for heads
  scheme: auto # 4 gives a decoder its tokenizer's special tokens
  context: 3 # for pairs: the words kept before the noun; null keeps all
  relation: null # for pairs: keep only these targets, such as [verb,auxiliary]
  memory_mb: 256 # for one batch
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 4
    title: Paths
    columns:
      Examples: all/n
      Total effect: all/te
      The strongest head’s effect: all/top/nie
    rankings:
      Strongest head: {table: paths, name: "{layer}.{head}", value: nie, quantity: Effect along the path}
    panels:
      Path-specific effects: [figures/paths]
