"""The `bmad-plus` command."""

import sys

from bmad_plus.cli.app import run


def main() -> None:
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
