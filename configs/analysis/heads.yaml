# @package _global_
# Total, direct and indirect effects through attention heads.
defaults:
  - override /model: gpt2
  - override /prompts: winobias

analysis:
  _target_: mutatis.analyses.mediators.heads.Heads
  site: auto # the protocol's; or head_output, attention, query, key, value
  tokens: all # or edit, last
  metric: auto # the protocol's; or log_odds, ratio, normalized_difference, total_variation, relative_linf, kl
  outcome: null # module:function, for an outcome of your own
  baseline: counterfactual # or mean, zero
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  top: 10 # heads to list, and to check for stability
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 1
    title: Attention heads
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Total effect: all/te
      Indirect, all together: all/nie_all
      Indirect, summed: all/nie_sum
      Direct: all/nde_all
      Total, filtered: filtered/te
    rankings:
      Strongest head: {table: heads, name: "{layer}.{head}", value: nie}
      Strongest layer: {table: layers, name: "{layer}", value: nie}
    curves:
      A layer’s heads: {value: nie}
    panels:
      Total, indirect and direct effects: [all/te, all/nie_all, all/nde_all]
      Indirect effect of a layer’s heads: [layers/all/nie]
      Indirect effect by head: [figures/indirect_effects]
