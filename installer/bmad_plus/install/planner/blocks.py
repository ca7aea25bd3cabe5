"""Plan the marked blocks in files that are the user's."""

from bmad_plus.formats import managed_block
from bmad_plus.install.planner import merge
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import Step, StepAction, StepReason
from bmad_plus.install.wants import WantedBlock


def plan(planner: Planner, wanted: dict[str, WantedBlock]) -> None:
    for path in planner.concerned(wanted, planner.old.blocks):
        with planner.skipping_trouble(path, planner.old.blocks, planner.new.blocks):
            if path in wanted:
                _bring(planner, path, wanted[path])
            else:
                _drop(planner, path, planner.old.blocks[path])


def _drop(planner: Planner, path: str, base: str) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    source = document.source if document else ""
    mine = managed_block.get(source, markers)
    if mine == base:
        planner.store_shared(path, document, managed_block.remove(source, markers))
        action = StepAction.UPDATED if planner.tree.exists(path) else StepAction.REMOVED
        planner.report(path, action, StepReason.BLOCK_REMOVED)
    elif mine is not None:
        planner.report(path, StepAction.KEPT, StepReason.BLOCK_EDITED)
        planner.new.blocks[path] = base


def _bring(planner: Planner, path: str, block: WantedBlock) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    base = planner.old.blocks.get(path)
    if document or block.creates_file:
        source, newline = (document.source, document.newline) if document else ("", "\n")
        mine = managed_block.get(source, markers)
        result = merge.reconcile(planner, path, base, mine, block.text)
        if result.text is not None:
            planner.store_shared(path, document, managed_block.put(source, result.text, markers, newline))
        if document and mine is None:
            planner.steps[-1] = Step(path, StepAction.UPDATED, StepReason.BLOCK_ADDED)
        if result.is_settled:
            base = block.text
    if base is not None:
        planner.new.blocks[path] = base
