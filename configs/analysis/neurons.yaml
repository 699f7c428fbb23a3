# @package _global_
# Total, direct and indirect effects through the neurons at the edited word.
defaults:
  - override /model: gpt2
  - override /prompts: professions

analysis:
  _target_: mutatis.analyses.mediators.neurons.Neurons
  site: neuron # or any other kind with no heads, such as mlp_hidden
  dictionary: null # a folder that SAELens saved, whose features are then the units
  method: auto # screened for Professions, else exact
  metric: auto # the protocol's; or log_odds, ratio, normalized_difference, total_variation, relative_linf, kl
  outcome: null # module:function, for an outcome of your own
  baseline: counterfactual # or mean, zero
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  top_fraction: 0.05 # of each layer, to report
  exact_fraction: 0.1 # of each layer, to measure exactly after the screen,
  exact_examples: 16 # on this many prompts,
  audit_neurons: 200 # along with this many random neurons
  engine: auto # the fast engine where it is exact; or fast, reference
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 2
    title: Neurons
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Total effect: all/te
      Indirect, all together: all/nie_all
      Indirect, summed: all/nie_sum
      Direct: all/nde_all
      Total, as in the paper: stereotype/all/te
      Share exact: exact_share
    rankings:
      Strongest layer: {table: layers, name: "{layer}", value: joint, quantity: Its top neurons together}
    curves:
      A layer’s top neurons: {value: joint}
    panels:
      Each layer’s top neurons: [figures/top_neurons]
