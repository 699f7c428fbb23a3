"""`python train.py SETTING=VALUE ...` is `mutatis train`. See configs/train.yaml."""

import sys

from mutatis.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
