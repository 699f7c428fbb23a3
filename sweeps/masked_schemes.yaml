# The six ways for a masked model to score a continuation. 18 runs.
name: masked_schemes
program: evaluate.py
command: ["${env}", "${interpreter}", "${program}", "${args_no_hyphens}"]
method: grid
parameters:
  analysis: {value: heads}
  prompts: {value: winobias}
  model: {values: [distilbert, bert, roberta]}
  analysis.scheme: {values: [1, 2, 3, 4, 5, 6]}
