"""Find links and file names in notes that lead nowhere."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from bmad_plus.base import git, trust
from bmad_plus.base.text import key
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import Headline
from bmad_plus.notes.entry import Level, NoteType
from bmad_plus.notes.references import Mention, MentionKind


def dead(catalogue: Catalogue) -> Iterator[tuple[Headline, Mention]]:
    judge = _Judge(catalogue)
    return (pair for pair in queries.current_mentions(catalogue) if judge.is_dead(*pair))


class _Judge:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def is_dead(self, entry: Headline, mention: Mention) -> bool:
        if mention.kind == MentionKind.WIKI:
            return key(mention.target) not in self._wiki_names
        catalogue = self._catalogue
        is_own = entry.level == Level.PROJECT
        root = (
            catalogue.workspace.root if is_own else catalogue.source_of(entry.level, entry.source_file).root
        )
        folders = (catalogue.path_of(entry.level, entry.source_file).parent, root)
        if mention.kind == MentionKind.LINK:
            return not _exists(folders, mention.target)
        if not is_own or entry.type == NoteType.SESSION:
            return False  # a handoff tells of the past, and a brain's notes of other projects
        return not _exists((*folders, root / "node_modules"), mention.target) and not self._ends_a_path(
            mention.target
        )

    @cached_property
    def _wiki_names(self) -> set[str]:
        return set(map(key, queries.names(self._catalogue)))

    @cached_property
    def _tracked(self) -> str:
        return "".join(
            f"{name}\0" for name in git.names(self._catalogue.workspace.root, "ls-files", "-z") or []
        )

    def _ends_a_path(self, name: str) -> bool:
        """A note may give only the end of a path."""
        return f"/{name}\0" in self._tracked


def _exists(folders: tuple[Path, ...], path: str) -> bool:
    """What lies behind an untrusted link is not looked at, and gets the benefit of the doubt."""
    places = (folder / name for folder in folders for name in {path, path.lstrip("/")})
    return "\0" in path or any(not trust.is_trusted(place) or os.path.exists(place) for place in places)
