"""`mutatis dashboard`: create or update the W&B workspace."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entity", help="a W&B user or team (WANDB_ENTITY, else your default)")
    parser.add_argument("--project", default="mutatis", help="WANDB_PROJECT, else mutatis")


def run(args: argparse.Namespace) -> None:
    from mutatis.tracking.client import Destination
    from mutatis.tracking.workspace import save_workspace  # slow to import, and --help need not

    to = Destination(entity=args.entity, project=args.project).with_environment()
    url, is_new = save_workspace(to.entity, to.project)
    print(f"{'Created' if is_new else 'Updated'} the workspace: {url}")
