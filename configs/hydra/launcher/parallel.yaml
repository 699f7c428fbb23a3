# Several jobs at once on this machine: -m hydra/launcher=parallel. It needs the extra `joblib`.
defaults:
  - joblib

n_jobs: 2 # each may hold a model in memory; the cores are shared among them
batch_size: 1
