# Figure 8 of Amini et al.: correlational against causal probes. 48 runs.
name: probes
program: train.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  corpus: {value: ancora}
  model: {values: [mbert, xlmr, gpt2_spanish]}
  feature: {values: [gender, number]}
  position: {values: [focus, cls]}
  probe: {values: [logreg, svm]}
  data: {values: [original, augmented]}
