# Circuits for three tasks, by both ways of scoring edges. 6 runs.
name: circuits
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {value: circuit}
  prompts: {values: [ioi, greater_than, subject_verb]}
  analysis.method: {values: [eap_ig, eap]}
