"""`python -m mutatis`, the same as the `mutatis` command."""

from mutatis.cli.main import main

main()
