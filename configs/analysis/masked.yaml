# @package _global_
defaults:
  - override /model: xlmr

max_pairs: 200 # a pair costs up to six forward passes

analysis:
  _target_: mutatis.analyses.treatment.masked.MaskedPredictions
  layer: ${layer}
  headline:
    section: effects
    rank: 3
    title: Masked words, and the symmetric KL that is left after a shift
    columns:
      Determiner, none: det/none/symmetric_kl
      Determiner, naive: det/naive/symmetric_kl
      Determiner, paired: det/paired/symmetric_kl
      Adjective, none: adj/none/symmetric_kl
      Adjective, naive: adj/naive/symmetric_kl
      Adjective, paired: adj/paired/symmetric_kl
      Focus, none: focus/none/symmetric_kl
      Focus, naive: focus/naive/symmetric_kl
      Focus, paired: focus/paired/symmetric_kl
    panels:
      Divergence left at the masked focus: [focus/none/symmetric_kl, focus/naive/symmetric_kl, focus/paired/symmetric_kl]
