"""The `bmad-plus` command."""

import gc
import sys

from bmad_plus.cli.app import run


def main() -> None:
    gc.set_threshold(100_000)  # notes make many small objects and few cycles
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
