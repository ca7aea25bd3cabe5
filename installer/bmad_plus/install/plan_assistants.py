"""Plan how assistants get to see the packs: links to the skills, blocks of instructions, and settings."""

import json
from contextlib import suppress
from typing import Any

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.settings_text import ABSENT, Trace
from bmad_plus.base import paths, trust
from bmad_plus.base.errors import OutOfReachError, UnreadableError
from bmad_plus.formats import managed_block
from bmad_plus.install.manifest import recorded_setting, setting_record
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem, Planner, skipped
from bmad_plus.install.tree import FileBytes, Symlink
from bmad_plus.install.wanted import WantedBlock, is_last_copy


def plan_links(planner: Planner, wanted: dict[str, str]) -> None:
    """Plan the links from the assistants' own folders to the skills."""
    for path in sorted(wanted.keys() | planner.old.links.keys()):
        place = planner.tree.root / path
        if place.is_dir() and not trust.is_link(place):
            continue
        with planner.skipping_unreadable(path, planner.old.links, planner.new.links):
            if path in wanted:
                _update_link(planner, path, wanted[path])
            elif _leads_to(planner, path, planner.old.links[path]):
                planner.tree.remove(path)
                planner.report(path, ItemAction.REMOVED)


def plan_blocks(planner: Planner, wanted: dict[str, WantedBlock]) -> None:
    """Plan the marked blocks in files that belong to the user."""
    for path in planner.paths_to_plan(wanted, planner.old.blocks):
        with planner.skipping_unreadable(path, planner.old.blocks, planner.new.blocks):
            if path in wanted:
                _update_block(planner, path, wanted[path])
            else:
                _drop_block(planner, path, planner.old.blocks[path])


def plan_settings(planner: Planner, wanted: list[Setting]) -> None:
    """Renew, drop and add settings until the files hold those that are wanted."""
    records = [_renew_setting(planner, record, wanted) for record in planner.old.settings]
    for record in reversed(records):
        if recorded_setting(record) not in wanted:
            _drop_setting(planner, record)
    for setting in wanted:
        _add_setting(
            planner, setting, next((old for old in records if recorded_setting(old) == setting), None)
        )


def _update_link(planner: Planner, path: str, target: str) -> None:
    place = planner.tree.root / path
    if planner.tree.read(path) is None:
        planner.tree.write(path, Symlink(target))
        action = ItemAction.RESTORED if path in planner.old.links else ItemAction.CREATED
        planner.report(path, action, ItemReason.LINK)
        planner.new.links[path] = target
    elif _leads_to(planner, path, planner.old.links.get(path, target)):
        planner.new.links[path] = target
        if isinstance(planner.tree.read(path), FileBytes):
            planner.report(path, ItemAction.SKIPPED, ItemReason.LINK_IS_A_FILE)
    elif paths.real(place) != paths.real(place.parent / target):
        planner.report(path, ItemAction.SKIPPED, ItemReason.PLACE_TAKEN)
    elif path in planner.old.links:  # such as a junction that stands in for it on this machine
        planner.new.links[path] = planner.old.links[path]


def _leads_to(planner: Planner, path: str, target: str) -> bool:
    state = planner.tree.read(path)
    if isinstance(state, FileBytes):  # where links are switched off, git checks one out as a file
        return state.data == target.encode()
    return state == Symlink(target)


def _update_block(planner: Planner, path: str, block: WantedBlock) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    base = planner.old.blocks.get(path)
    if document or block.creates_file:
        source, newline = (document.text, document.newline) if document else ("", "\n")
        mine = managed_block.get(source, markers)
        result = planner.reconcile(path, base, mine, block.text)
        if result.text is not None:
            planner.store_shared(path, document, managed_block.put(source, result.text, markers, newline))
        if document and mine is None:
            planner.items[-1] = PlanItem(path, ItemAction.UPDATED, ItemReason.BLOCK_ADDED)
        if result.is_settled:
            base = block.text
    if base is not None:
        planner.new.blocks[path] = base


def _drop_block(planner: Planner, path: str, base: str) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    source = document.text if document else ""
    mine = managed_block.get(source, markers)
    if mine == base:
        planner.store_shared(path, document, managed_block.remove(source, markers))
        action = ItemAction.UPDATED if planner.tree.exists(path) else ItemAction.REMOVED
        planner.report(path, action, ItemReason.BLOCK_REMOVED)
    elif mine is not None:
        planner.report(path, ItemAction.KEPT, ItemReason.BLOCK_EDITED)
        planner.new.blocks[path] = base


def _renew_setting(planner: Planner, record: dict[str, Any], wanted: list[Setting]) -> dict[str, Any]:
    """Rewrite a setting that is now wanted in another form. Where that fails, it is dropped and added."""
    old = recorded_setting(record)
    new = next((setting for setting in wanted if settings_text.is_same_place(old, setting)), None)
    if new is None or old in wanted:
        return record
    with suppress(ValueError, UnreadableError):
        document = planner.tree.document(old.path)
        if document and settings_text.current(document.text, new) == new.value:
            return record | {"value": new.value}
        if document and settings_text.current(document.text, old) == old.value:
            text = settings_text.replace(document.text, old, new, document.newline)
            planner.store_shared(old.path, document, text)
            _report_setting(planner, new, ItemAction.UPDATED, ItemReason.SETTING_RENEWED)
            return record | {"value": new.value}
    return record


def _add_setting(planner: Planner, setting: Setting, record: dict[str, Any] | None) -> None:
    """Add the setting where it is absent. A value that the user put there stays."""
    try:
        document = planner.tree.document(setting.path)
        text, newline = (document.text, document.newline) if document else ("", "\n")
        value = settings_text.current(text, setting)
        if value is ABSENT:
            if not settings_text.is_read_by_assistant(text, setting):
                raise ValueError("its comments or trailing commas make the assistant ignore it")
            text, trace = settings_text.add(text, setting, newline)
            planner.store_shared(setting.path, document, text)
            action = ItemAction.UPDATED if document else ItemAction.CREATED
            _report_setting(planner, setting, action, ItemReason.SETTING_ADDED)
            record = setting_record(setting, trace)
        elif value != setting.value:
            planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip_setting(planner, setting, error, ItemReason.ADD_BY_HAND)
    if record:
        planner.new.settings.append(record)


def _drop_setting(planner: Planner, record: dict[str, Any]) -> None:
    """Remove a setting that the tool added, unless the user has changed it or still needs it."""
    setting, trace = recorded_setting(record), Trace(record["made"], record["blank"])
    try:
        document = planner.tree.document(setting.path)
        value = settings_text.current(document.text if document else "", setting)
        if document and value == setting.value:
            if setting.path in planner.old.created and _others_rely_on(document.text, setting):
                return
            if is_last_copy(planner.tree, setting):
                planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
                return
            text = settings_text.remove(document.text, setting, trace, document.newline)
            if setting.path in planner.old.created and text.strip() == "{}":
                text = ""  # the setting that made the file went before this one
            planner.store_shared(setting.path, document, text)
            action = ItemAction.UPDATED if planner.tree.exists(setting.path) else ItemAction.REMOVED
            _report_setting(planner, setting, action, ItemReason.SETTING_REMOVED)
        elif value is not ABSENT:
            planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_EDITED, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip_setting(planner, setting, error, ItemReason.REMOVE_BY_HAND)
        planner.new.settings.append(record)


def _label(setting: Setting) -> str:
    return ".".join(setting.keys)


def _others_rely_on(text: str, setting: Setting) -> bool:
    """Whether this is a hook file's `version`, and the user has since added hooks that need it."""
    return setting.keys == ("version",) and any(json.loads(text).get("hooks", {}).values())


def _skip_setting(planner: Planner, setting: Setting, error: Exception, advice: ItemReason) -> None:
    """Report a file that cannot be edited, with the text for the user to add or remove."""
    if isinstance(error, OutOfReachError):  # an edit by hand would do the same harm
        item = skipped(setting.path, error)
    else:
        snippet = settings_text.snippet(setting)
        item = PlanItem(setting.path, ItemAction.SKIPPED, advice, cause=str(error), snippet=snippet)
    if item not in planner.items:
        planner.items.append(item)


def _report_setting(planner: Planner, setting: Setting, action: ItemAction, reason: ItemReason) -> None:
    """Report one item for a file, however many of its settings change."""
    for number, item in enumerate(planner.items):
        if item.path == setting.path and item.reason is reason:
            if item.action is ItemAction.CREATED:
                action = item.action
            names = tuple(dict.fromkeys((*item.names, _label(setting))))
            planner.items[number] = PlanItem(item.path, action, reason, names)
            return
    planner.report(setting.path, action, reason, _label(setting))
