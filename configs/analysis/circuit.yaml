# @package _global_
# Score every edge, keep the strongest, and run that circuit exactly.
defaults:
  - override /model: gpt2
  - override /prompts: ioi

analysis:
  _target_: mutatis.analyses.circuits.circuit.Circuit
  method: eap_ig # or eap
  edges: 200 # how many to keep
  holdout: 0.5 # the share of prompts or sentences that choose no edge
  sizes: [10, 20, 50, 100, 200, 500, 1000, 2000, 5000] # of the faithfulness curve
  random_circuits: 2 # at each size
  curve_examples: 200 # the most examples that the curve takes
  audit_edges: 24 # so many kept edges, and as many random ones, are measured exactly
  audit_examples: 32 # on so many examples
  edges_from: null # the folder of an earlier run, whose scores choose the edges
  metric: auto # log_odds, but probability_difference for greater_than
  outcome: null # module:function, for an outcome of your own
  baseline: counterfactual # or mean, zero
  protocol: auto # vig for WinoBias, Winogender and Professions, else plain
  scheme: auto # the protocol's; or 1 to 3 with no special tokens, 4 to 6 with them
  context: 3 # for pairs: the words kept before the noun; null keeps all
  relation: null # for pairs: keep only these targets, such as [verb,auxiliary]
  memory_mb: 1024 # for one batch
  resume: true # save finished examples in the cache, and reuse them
  headline:
    section: mediation
    rank: 5
    title: Circuits
    columns:
      Examples: all/n
      Accuracy on the task: all/accuracy
      Edges in the circuit: edges/connected
      Whole model: all/full
      No edge: all/empty
      Faithfulness, held out: held_out/faithfulness
      Faithfulness, where it was chosen too: all/faithfulness
    rankings:
      Strongest edge: {table: edges, name: "{sender} → {receiver}", value: score, quantity: Estimated effect}
    panels:
      The circuit: [figures/circuit]
      Faithfulness by size: [figures/faithfulness]
