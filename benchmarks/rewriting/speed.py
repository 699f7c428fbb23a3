"""Sentences a second and peak memory of `mutatis augment`, each run in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mutatis.corpus.treebank import read_treebank

ANCORA_SENTENCES = 17_680


def report(path, language, baseline=None):
    """Run on copies of one file: as many sentences as AnCora has, then ten times as many.

    `baseline` is the src folder of another version, which is run in turn with this one.
    """
    count, text = sum(1 for _ in read_treebank(path)), path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.conllu"), Path(folder, "out.jsonl")
        for feature, scale in (("gender", 1), ("number", 1), ("number", 10)):
            copies = -(-scale * ANCORA_SENTENCES // count)
            with open(source, "wb") as stream:
                stream.writelines([text] * copies)
            arguments = source, "--feature", feature, "--language", language, "--out", out
            for version in (None, baseline) if baseline and scale == 1 else (None,):
                seconds, megabytes = measure(arguments, version)
                print(
                    f"{version or 'this version'}, {feature}, {copies * count:,} sentences: "
                    f"{copies * count / seconds:,.0f} a CPU second, peak memory {megabytes:.0f} MB",
                    flush=True,
                )


def measure(arguments, version=None):
    """Run `mutatis augment` from the src folder `version`. Gives CPU seconds and megabytes."""
    # The child reports its own peak, since getrusage would include the parent's at the fork.
    program = (
        "import sys; from mutatis.cli.main import main; main(['augment', *sys.argv[1:]]); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    before = os.times()
    run = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        env=os.environ | ({"PYTHONPATH": str(version)} if version else {}),
        capture_output=True,
        check=True,
    )
    after = os.times()
    seconds = sum(after[2:4]) - sum(before[2:4])
    return seconds, int(run.stdout) / 1024
