"""The `bmad-plus` command."""

import gc
import sys
import warnings


def main() -> None:
    # Imports and notes make many small objects and few cycles, so collecting them often only costs time.
    gc.set_threshold(100_000)
    # bs4 only decodes text here. It works without its CSS selectors, which take most of its time to load.
    sys.modules.setdefault("soupsieve", None)  # type: ignore[arg-type]
    warnings.filterwarnings("ignore", module="bs4.css")
    code = _run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    match arguments:
        case ["hook", command, "--tool", tool, *rest] if rest[:1] in ([], [";"]):
            # As an assistant calls it, after every prompt and read. Loading click would double the wait.
            # cmd passes on the `; exit 0` that is meant for other shells.
            from bmad_plus.serve import hooks

            if command in hooks.HANDLERS:
                hooks.run(command, tool, None)
                return 0
    from bmad_plus.cli.app import run

    return run(arguments)


if __name__ == "__main__":
    main()
