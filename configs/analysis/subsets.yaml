# @package _global_
# How few heads or neurons carry as much as all of them.
defaults:
  - override /model: gpt2
  - override /prompts: winobias

analysis:
  _target_: mutatis.analyses.mediators.subsets.Subsets
  site: auto # the protocol's; or any kind
  metric: auto # the protocol's; or log_odds, ratio, normalized_difference, total_variation, relative_linf, kl
  outcome: null # module:function, for an outcome of your own
  baseline: counterfactual # or mean, zero
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  greedy: 20 # heads to choose greedily; 0 for top-k alone
  pool: null # let greedy choose only among this many top heads
  block: null # top-k's step: 1 head, or 96 neurons,
  steps: 20 # for this many steps, after which each size is a quarter larger
  filtered: false # choose on the filtered prompts, as the paper does for heads
  holdout: 0.25 # prompts that only score: a fraction, WinoBias's other split, or a file
  method: auto # how neurons are ranked: screened for Professions, else exact
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 3
    title: How few mediators carry as much as all
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      All together: all/nie_all
      Top-k, held out: held_out/all/top_k/reach
      Greedy, held out: held_out/all/greedy/reach
      Top-k, where it was chosen: all/top_k/reach
      Greedy, where it was chosen: all/greedy/reach
    panels:
      How few mediators carry as much as all: [figures/subsets]
