# One Slurm array task a job: -m hydra/launcher=slurm. It needs the extra `slurm`.
# Set the rest on the command line, as in hydra.launcher.partition=gpu hydra.launcher.gres=gpu:1.
defaults:
  - submitit_slurm

name: mutatis
timeout_min: 120
cpus_per_task: 4
mem_gb: 16
array_parallelism: 16
max_num_timeout: 3 # a job that is queued again resumes from the cache
