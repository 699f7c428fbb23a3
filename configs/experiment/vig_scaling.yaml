# @package _global_
# Vig et al.'s total effects by the model's size: a grid of 12 runs of evaluate.py, with its
# table.csv and figure.svg.
# A setting on the command line, such as model=gpt2_xl, replaces that axis.
defaults:
  - override /analysis: totals

max_examples: null

hydra:
  mode: MULTIRUN
  callbacks:
    summary:
      _target_: mutatis.cli.grid_summary.GridSummary
      x: model
      y: [filtered/te]
      by: [prompts]
  sweeper:
    params:
      model: distilgpt2,gpt2,gpt2_medium,gpt2_large
      prompts: winobias,winogender,professions
