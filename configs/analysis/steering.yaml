# @package _global_
# Move the noun's vector along each direction, and see whether the model's agreement follows.
layer: all
max_examples: 96 # test examples; selectivity takes a third as many

analysis:
  _target_: mutatis.analyses.use.steering.Steering
  layer: ${layer}
  position: ${position}
  strength: 1.0 # every step's length, in lengths of the paired estimate
  context: 3 # words kept on each side of the noun and the target; null for whole sentences
  relation: null # keep only these targets: verb, auxiliary, participle, predicate, modifier, or a list
  mask_phrase: true # a masked model sees no determiner or modifier that shows the feature
  C: 1.0 # of both logistic probes
  das_steps: 16 # of 8 examples each; 0 leaves distributed alignment search out
  selectivity: true
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save the search and finished tests in the cache, and reuse them
  headline:
    section: use
    rank: 1
    title: Steering, as the share of agreement flipped (a mean over layers)
    columns:
      Accuracy on the task: all/accuracy
      Rates are out of: all/n_right
      Causal probe: causal/flip_rate
      Correlational probe: correlational/flip_rate
      Causal − correlational: causal_minus_correlational/flip_rate
      Random: random/flip_rate
      Full patch: full/flip_rate
    curves:
      Steering along the causal probe:
        where: {edit: causal, quantity: flip_rate}
        quantity: Share of right answers flipped
    panels:
      What a probe reads, and what the model uses: [figures/reading_and_use]
      What the causal probe reads: [layers/causal/probe_accuracy]
      Agreement flipped along its direction: [layers/causal/flip_rate]
      Agreement flipped, by direction: [causal/flip_rate, correlational/flip_rate, paired/flip_rate, random/flip_rate]
