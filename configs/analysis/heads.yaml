# @package _global_
# Total, direct and indirect effects through attention heads.
defaults:
  - override /model: gpt2
  - override /prompts: winobias

analysis:
  _target_: mutatis.analyses.heads.Heads
  site: attention # or output
  metric: ratio # or log_odds, normalized_difference, total_variation, relative_linf
  scheme: 1 # how a masked model scores a continuation; 4 to 6 add the special tokens
  top: 10 # heads to list, and to check for stability
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: 256 # for one batch of patches
  resume: true # save finished examples in the cache, and reuse them
