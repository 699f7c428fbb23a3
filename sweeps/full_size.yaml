# What three kinds of probe read at each layer of three decoders, in all of English EWT. 9 runs.
name: full_size
program: train.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  experiment: {value: full_size}
  model: {values: [pythia, gpt2, smollm2]}
  data: {values: [original, balanced, augmented]}
