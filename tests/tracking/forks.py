"""Jobs in processes of their own that are forked from the test's, which has imported torch."""

import json
import multiprocessing
import os
import runpy
import sys

import torch
import wandb

RECORDER = """
import json, os, sys
with open(os.environ["WANDB_RUN_ID"] + ".call", "w") as stream:
    json.dump({"arguments": sys.argv[1:], "environment": dict(os.environ)}, stream)
"""
"""A sweep's program that only notes how its agent called it."""


def replay_together(program, folder):
    """Run `program` for every recorded call at once, and give the exit codes."""
    calls = [json.loads(path.read_text()) for path in sorted(folder.glob("*.call"))]
    fork = multiprocessing.get_context("fork")
    jobs = [fork.Process(target=_replay, args=(program, folder), kwargs=call) for call in calls]
    try:
        for job in jobs:
            job.start()
        for job in jobs:
            job.join(300)
        return [job.exitcode for job in jobs]
    finally:
        for job in filter(lambda job: job.is_alive(), jobs):
            job.kill()


def _replay(program, folder, arguments, environment):
    torch.set_num_threads(1)  # the parent's pool of threads is not inherited
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [str(program), *arguments]
    try:
        runpy.run_path(str(program), run_name="__main__")
    finally:
        wandb.teardown()  # a forked process runs no exit handlers
