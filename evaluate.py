"""`python evaluate.py SETTING=VALUE ...` is `mutatis evaluate`. See configs/evaluate.yaml."""

import sys

from mutatis.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
