# Both kinds of probe at every layer. 16 runs, each a whole curve.
name: layers
program: train.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  corpus: {value: ancora}
  layer: {value: all}
  model: {values: [mbert, xlmr]}
  feature: {values: [gender, number]}
  position: {values: [focus, cls]}
  data: {values: [original, augmented]}
