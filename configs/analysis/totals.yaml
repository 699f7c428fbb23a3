# @package _global_
# The total effect of an edit, with no patching.
defaults:
  - override /model: gpt2
  - override /prompts: winobias

analysis:
  _target_: mutatis.analyses.mediators.totals.Totals
  metric: auto # the protocol's; or log_odds, ratio, normalized_difference, total_variation, relative_linf, kl
  outcome: null # module:function, for an outcome of your own
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 0
    title: Total effects
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Total effect: all/te
      Total, filtered: filtered/te
    panels:
      Total effect: [all/te, filtered/te]
