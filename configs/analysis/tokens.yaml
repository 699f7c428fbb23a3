# @package _global_
# Indirect effects by layer and token, for prompts, or by layer and role for a corpus's pairs.
defaults:
  - override /model: gpt2
  - override /prompts: ioi

analysis:
  _target_: mutatis.analyses.mediators.tokens.Tokens
  site: residual # a block's input; or attention_output, mlp_output, or any other kind
  metric: log_odds # or as for heads, or kl
  baseline: counterfactual # or mean, zero
  scheme: auto # how a continuation is scored: 1 to 3 as in the paper, 4 to 6 with special tokens
  context: 3 # for pairs: the words kept around the noun and its target; null keeps all
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: 256 # for one batch of patches
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 2
    title: Layers and tokens
    columns:
      Examples: all/n
      Total effect: all/te
    rankings:
      Strongest place: {table: tokens, name: "layer {layer}, token {position}: {token}"}
    panels:
      Indirect effect by layer and token: [figures/tokens]
