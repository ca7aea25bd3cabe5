"""Turn recall by meaning on: find the model, fetch it, try it, and only then keep the choice."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import paths, preferences
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.workspace import Workspace
from bmad_plus.meaning import choice, extra, model

if TYPE_CHECKING:
    from bmad_plus.meaning.encoder import Encoder
    from bmad_plus.meaning.hub import Download

_HUB_NAME = regex(r"\w[\w.-]*(?:/\w[\w.-]*)?")


class Plan(NamedTuple):
    name: str
    folder: Path
    download: "Download | None" = None


def plan(wanted: str | None) -> Plan:
    """With no name: the model that was chosen before, or the default. Nothing is written."""
    extra.require()
    preferences.read()  # a file that cannot take the choice should stop us before the download
    if wanted is not None and wanted != choice.DEFAULT and os.path.isdir(os.path.expanduser(wanted)):
        wanted = str(paths.real(Path(wanted).expanduser()))
    chosen = None
    with suppress(BmadError):
        chosen = choice.read()
    if wanted is None:
        wanted = chosen.name if chosen else choice.DEFAULT
    if chosen and chosen.name == wanted:
        with suppress(BmadError, OSError):
            return Plan(wanted, chosen.model().folder)
    # A name that was not typed is never taken for a folder, which a clone could bring.
    if os.path.isabs(wanted) and os.path.isdir(wanted):
        return Plan(wanted, Path(wanted))
    if not _HUB_NAME.fullmatch(wanted):
        raise BmadError(
            f"'{wanted}' is neither a folder nor a model's name. "
            f"Give --model one of those, such as {choice.DEFAULT}."
        )
    from bmad_plus.meaning import hub

    download = hub.plan(wanted)
    return Plan(wanted, download.folder, download if download.sizes else None)


def apply(workspace: Workspace, planned: Plan) -> tuple[choice.ChosenModel, "Encoder"]:
    from bmad_plus.meaning.encoder import Encoder

    if planned.download:
        from bmad_plus.meaning import hub

        hub.fetch(planned.download, workspace.progress)
    try:
        found = model.read(planned.folder)
        encoder = Encoder(found, threads=0)
        chosen = choice.of(planned.name, found, encoder.baseline())
    except BmadError as error:
        raise BmadError(f"{error} Nothing was changed: mend it, or name another with --model.") from None
    choice.save(chosen)
    return chosen, encoder
