# @package _global_
# Indirect effects by layer and token, for prompts, or by layer and role for a corpus's pairs.
defaults:
  - override /model: gpt2
  - override /prompts: ioi

analysis:
  _target_: mutatis.analyses.mediators.tokens.Tokens
  site: residual # a block's input; or attention_output, mlp_output, or any other kind
  metric: auto # as for heads
  baseline: counterfactual # or mean, zero
  outcome: null # module:function, for an outcome of your own
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  within: all # of a region's tokens; or only its last
  align: edit # where prompts with no regions line up in the tables; or start, end
  context: 3 # for pairs: the words kept around the noun and its target; null keeps all
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 2
    title: Layers and tokens
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Total effect: all/te
    rankings:
      Strongest place: {table: tokens, name: "layer {layer}, {token} (column {position})"}
    panels:
      Indirect effect by layer and token: [figures/tokens]
