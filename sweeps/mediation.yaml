# Vig et al.'s head effects across models and prompts. 8 runs.
name: mediation
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {value: heads}
  model: {values: [distilgpt2, gpt2, gpt2_medium, gpt2_large]}
  prompts: {values: [winobias, winogender]}
