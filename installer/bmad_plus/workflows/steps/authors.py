"""Who wrote a handoff. Only git knows, since the notes hold no user's name."""

import posixpath
from functools import cache

from bmad_plus.base import branches, git
from bmad_plus.base.text import shorten
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue

_LONGEST_NAME = 60
_MOST_NAMED = 50  # a command line has a limit, so beyond this their folders are named


def of(catalogue: Catalogue, source_files: set[str]) -> dict[str, str | None]:
    """By file, without those that are not committed. Git's history is read once for all that are new."""
    if not source_files:
        return {}
    root = catalogue.workspace.root
    paths = sorted(source_files)
    if len(paths) > _MOST_NAMED:
        paths = sorted({f"{posixpath.dirname(file) or '.'}/" for file in paths})
    listed = git.names(root, "--literal-pathspecs", "ls-tree", "-z", "HEAD", "--", *paths) or []
    is_shallow = branches.Branches(root).is_shallow
    rows = (line.partition("\t") for line in listed)
    versions = {file: f"{blob} {is_shallow}" for blob, _, file in rows if file in source_files}

    @cache
    def added_by() -> dict[str, str]:
        from bmad_plus.secrets import secrets

        # The oldest commit of a shallow clone seems to add every file.
        added = branches.additions(root, "%aN", ["--min-parents=1"] if is_shallow else [], paths)
        return {file: shorten(secrets.mask(name), _LONGEST_NAME) for name, file in added if file in versions}

    return memo.each(catalogue, "authors", versions, lambda file: added_by().get(file))
