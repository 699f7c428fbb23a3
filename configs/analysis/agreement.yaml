# @package _global_
# Mediation on natural sentences: what carries a noun's gender or number to a word that agrees.
max_examples: 40 # for single heads

analysis:
  _target_: mutatis.analyses.use.agreement.Agreement
  site: head_output # or attention, query, key, value
  metric: log_odds
  context: 3 # words kept on each side of the noun and the target; null for whole sentences
  relation: null # keep only these targets: verb, auxiliary, participle, predicate, modifier, or a list
  trace_multiple: 5 # the residual stream is traced on this many times max_examples
  engine: auto
  memory_mb: null # for one batch; by default 256 on a CPU, and half of a GPU's free memory
  resume: true
  headline:
    section: use
    rank: 2
    title: Where agreement travels
    columns:
      Examples: all/n
      Accuracy on the task: traced/all/accuracy
      Total effect: all/te
      Indirect, all together: all/nie_all
      Indirect, summed: all/nie_sum
      Direct: all/nde_all
    rankings:
      Strongest head: {table: heads, name: "{layer}.{head}", value: nie}
      Strongest layer: {table: layers, name: "{layer}", value: nie}
    curves:
      A layer’s heads: {value: nie}
    panels:
      Where agreement travels: [figures/residual]
