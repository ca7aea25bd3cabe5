"""The `bmad-plus` command."""

import gc
import sys


def main() -> None:
    # Imports and notes make many small objects and few cycles, so collecting them often only costs time.
    gc.set_threshold(100_000)
    from bmad_plus.cli.app import run

    code = run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit
    sys.exit(code)


if __name__ == "__main__":
    main()
