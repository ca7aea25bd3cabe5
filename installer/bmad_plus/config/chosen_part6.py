from bmad_plus.base.paths import CONFIG
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Level
from bmad_plus.sources import sources
from bmad_plus.sources.listing import FileProblem, ProblemKind
from bmad_plus.sources.sources import Scope, SourceGroup, all_listed


def open_catalogue(workspace: Workspace, more: Scope, variant: str = "", is_quiet: bool = False) -> Catalogue:
    """The catalogue of all the project's sources, and of some more."""
    listed, problems = all_listed(workspace)
    troubles = [
        FileProblem(Level.PROJECT, CONFIG, problem, kind=ProblemKind.MALFORMED) for problem in problems
    ]
    scope = {SourceGroup.NOTES: [*sources.own(workspace), *listed]} | more
    return Catalogue(workspace, scope, variant, is_quiet, troubles)
