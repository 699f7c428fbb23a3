# Where agreement travels, and whether a probe's direction steers it. 8 runs.
name: agreement
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {values: [agreement, steering]}
  corpus: {value: ancora}
  model: {values: [mbert, xlmr]}
  feature: {values: [gender, number]}
