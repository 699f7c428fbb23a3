# Treatment effects, and their geometry, across corpora and models. 16 runs.
name: effects
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {values: [ate, geometry]}
  corpus: {values: [ancora, gsd]}
  model: {values: [mbert, xlmr]}
  feature: {values: [gender, number]}
