# The causal probe's C, by Bayesian search. The test set has no say in it.
name: regularisation
program: train.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: bayes
metric: {name: val/augmented/accuracy, goal: maximize}
run_cap: 20
parameters:
  corpus: {value: ancora}
  data: {value: augmented}
  position: {value: cls}
  val_fraction: {value: 0.2}
  probe.C: {distribution: log_uniform_values, min: 0.0001, max: 1000.0}
