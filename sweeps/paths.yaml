# Which heads reach the logits in three tasks, directly and through MLPs. 6 runs.
name: paths
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {value: paths}
  prompts: {values: [ioi, greater_than, subject_verb]}
  analysis.mlps: {values: [held, recomputed]}
