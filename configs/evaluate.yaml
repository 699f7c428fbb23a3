# An analysis comes after the choices whose defaults it may change.
defaults:
  - common
  - _self_
  - corpus: auto
  - model: mbert
  - prompts: null
  - analysis: null
  - experiment: null
  - override hydra/job_logging: none

checkpoint: null
val_fraction: 0 # only a probe is tuned
