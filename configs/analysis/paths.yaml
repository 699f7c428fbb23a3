# @package _global_
# The exact effect of each head along its paths to the logits, or to chosen receivers.
defaults:
  - override /model: gpt2
  - override /prompts: ioi

analysis:
  _target_: mutatis.analyses.circuits.paths.Paths
  receiver: logits # or a list, such as [query:9.9,key:9.6,value:10.0,mlp:11]
  mlps: held # or recomputed, so that a path may pass through MLPs
  metric: auto # as for heads, but probability_difference for greater_than
  outcome: null # module:function, for an outcome of your own
  baseline: counterfactual # or mean, zero
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  context: 3 # for pairs: the words kept before the noun; null keeps all
  relation: null # for pairs: keep only these targets, such as [verb,auxiliary]
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 4
    title: Paths
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Total effect: all/te
      The strongest head’s effect: all/top/nie
    rankings:
      Strongest head: {table: paths, name: "{layer}.{head}", value: nie, quantity: Effect along the path}
    panels:
      Path-specific effects: [figures/paths]
