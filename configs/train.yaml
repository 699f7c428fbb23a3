defaults:
  - common
  - _self_
  - corpus: auto
  - model: mbert
  - probe: logreg
  - data: augmented
  - experiment: null
  - override hydra/job_logging: none

controls: false # also run a control task, and measure the minimum description length
folds: null # cross-validate by group in so many folds, so that every pair is tested once
