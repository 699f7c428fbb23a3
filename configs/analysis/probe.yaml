# @package _global_
# Test a stored probe. What is null here comes from the checkpoint.
defaults:
  - override /model: null

feature: null
position: null
layer: null
val_fraction: 0.1

analysis:
  _target_: mutatis.analyses.probing.probe.ProbeEvaluation
  checkpoint: ${checkpoint}
  position: ${position}
  layer: ${layer}
  headline:
    section: probes
    title: Probes
    columns:
      Accuracy on originals: test/original/accuracy
      Accuracy on counterfactuals: test/counterfactual/accuracy
      Accuracy on both: test/augmented/accuracy
      Pairs right on both sides: test/pair_consistency
