"""Plan how assistants get to see the packs: links to the skills, blocks of instructions, and settings."""

import json
from contextlib import suppress
from typing import Any

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.settings_text import ABSENT, Trace
from bmad_plus.assistants.table import COPILOT_SERVERS, SERVER, SHARED_SERVERS
from bmad_plus.base import files, paths, trust
from bmad_plus.base.errors import OutOfReachError, UnreadableError
from bmad_plus.formats import managed_block
from bmad_plus.install.ownership import OVERRIDING_FILES
from bmad_plus.install.plan import InstallPlan, ItemAction, ItemReason, PlanItem, UnsettledError
from bmad_plus.install.plan_files import reconcile
from bmad_plus.install.tree import FileBytes, Symlink, Tree


def plan_links(plan: InstallPlan, wanted: dict[str, str]) -> None:
    """Plan the links from the assistants' own folders to the skills."""
    for path in sorted({*wanted, *plan.old.links}):
        place = plan.tree.root / path
        if place.is_dir() and not trust.is_link(place):
            continue
        with plan.attempting(path, plan.old.links, plan.new.links):
            if path in wanted:
                _update_link(plan, path, wanted[path])
            elif _leads_to(plan.tree, path, plan.old.links[path]):
                plan.tree.remove(path)
                plan.report(path, ItemAction.REMOVED)


def plan_blocks(plan: InstallPlan, wanted: dict[str, str]) -> None:
    """Plan the marked blocks in files that belong to the user."""
    for path in plan.paths_to_plan(wanted, plan.old.blocks):
        with plan.attempting(path, plan.old.blocks, plan.new.blocks):
            document, markers = plan.tree.document(path), managed_block.markers_for(path)
            base, mine = plan.old.blocks.get(path), managed_block.get(document.text, markers)
            if path in wanted:
                if (text := _block_to_write(plan, path, base, mine, wanted[path])) is not None:
                    _store(plan, path, managed_block.put(document.text, text, markers, document.newline))
                plan.new.blocks[path] = wanted[path]
            elif mine == base:
                action = _store(plan, path, managed_block.remove(document.text, markers))
                plan.report(path, action, ItemReason.BLOCK_REMOVED)
            elif mine is not None:
                plan.report(path, ItemAction.KEPT, ItemReason.BLOCK_EDITED)
                raise UnsettledError


def plan_settings(plan: InstallPlan, wanted: list[Setting]) -> None:
    """Renew, drop and add settings until the files hold those that are wanted."""
    added = [(_renew_setting(plan, setting, wanted), trace) for setting, trace in plan.old.settings]
    for setting, trace in reversed(added):
        if setting not in wanted:
            _drop_setting(plan, setting, trace)
    for setting in wanted:
        _add_setting(plan, setting, next((trace for old, trace in added if old == setting), None))


def copilot_servers(tree: Tree) -> dict[str, Any] | None:
    """Return the user's servers in Copilot's file, or None if the file cannot be understood."""
    try:
        data = tree.data(COPILOT_SERVERS)
        values = files.parse_json(data, COPILOT_SERVERS) if data and data.strip() else {}
    except UnreadableError:
        return None
    servers = values.get("mcpServers", values)  # Copilot also takes them with no key around
    if not (isinstance(servers, dict) and all(isinstance(server, dict) for server in servers.values())):
        return None
    return {name: server for name, server in servers.items() if name != SERVER}


def _update_link(plan: InstallPlan, path: str, target: str) -> None:
    place, earlier, state = plan.tree.root / path, plan.old.links.get(path), plan.tree.read(path)
    if state is None:
        plan.tree.write(path, Symlink(target))
        plan.report(path, ItemAction.RESTORED if earlier else ItemAction.CREATED, ItemReason.LINK)
        plan.new.links[path] = target
    elif _leads_to(plan.tree, path, earlier or target):
        plan.new.links[path] = target
        if isinstance(state, FileBytes):
            plan.report(path, ItemAction.SKIPPED, ItemReason.LINK_IS_A_FILE)
    elif paths.real(place) != paths.real(place.parent / target):
        plan.report(path, ItemAction.SKIPPED, ItemReason.PLACE_TAKEN)
    elif earlier:  # such as a junction that stands in for it on this machine
        plan.new.links[path] = earlier


def _leads_to(tree: Tree, path: str, target: str) -> bool:
    """Whether the path is this link, or the file that git checks out where links are switched off."""
    return tree.read(path) == Symlink(target) or tree.data(path) == target.encode()


def _block_to_write(
    plan: InstallPlan, path: str, base: str | None, mine: str | None, theirs: str
) -> str | None:
    if mine is not None:
        return reconcile(plan, path, base, mine, theirs)
    if plan.tree.exists(path):
        plan.report(path, ItemAction.UPDATED, ItemReason.BLOCK_ADDED)
    elif path in OVERRIDING_FILES:  # making one would hide AGENTS.md
        raise UnsettledError
    else:
        plan.report(path, ItemAction.CREATED if base is None else ItemAction.RESTORED)
    return theirs


def _store(plan: InstallPlan, path: str, text: str) -> ItemAction:
    """Write a file shared with the user, or remove it if the tool made it and it is now empty."""
    is_new = not plan.tree.exists(path)
    if is_new:
        plan.new.created.append(path)
    if text.strip() or path not in plan.new.created:
        plan.tree.put(path, plan.tree.encoded(path, text))
        return ItemAction.CREATED if is_new else ItemAction.UPDATED
    plan.tree.remove(path)
    plan.new.created.remove(path)
    return ItemAction.REMOVED


def _renew_setting(plan: InstallPlan, old: Setting, wanted: list[Setting]) -> Setting:
    """Rewrite a setting that is now wanted in another form. Where that fails, it is dropped and added."""
    new = next((setting for setting in wanted if settings_text.is_same_place(old, setting)), None)
    if new is None or old in wanted:
        return old
    with suppress(ValueError, UnreadableError):
        document = plan.tree.document(old.path)
        if settings_text.current(document.text, new) == new.value:
            return new
        if settings_text.current(document.text, old) == old.value:
            text = settings_text.replace(document.text, old, new, document.newline)
            _store_setting(plan, new, text, ItemReason.SETTING_RENEWED)
            return new
    return old


def _add_setting(plan: InstallPlan, setting: Setting, trace: Trace | None) -> None:
    """Add the setting where it is absent. A value that the user put there stays."""
    try:
        document = plan.tree.document(setting.path)
        value = settings_text.current(document.text, setting)
        if value is ABSENT:
            if not settings_text.is_read_by_assistant(document.text, setting):
                raise ValueError("its comments or trailing commas make the assistant ignore it")
            text, new_trace = settings_text.add(document.text, setting, document.newline)
            _store_setting(plan, setting, text, ItemReason.SETTING_ADDED)
            trace = new_trace
        elif value != setting.value:
            plan.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip_setting(plan, setting, error, ItemReason.ADD_BY_HAND)
    if trace:
        plan.new.settings.append((setting, trace))


def _drop_setting(plan: InstallPlan, setting: Setting, trace: Trace) -> None:
    """Remove a setting that the tool added, unless the user has changed it or still needs it."""
    path, is_own_file = setting.path, setting.path in plan.old.created
    try:
        document = plan.tree.document(path)
        value = settings_text.current(document.text, setting)
        if value != setting.value:
            if value is not ABSENT:
                plan.report(path, ItemAction.KEPT, ItemReason.SETTING_EDITED, _label(setting))
        elif _may_be_last_copy(plan.tree, setting):
            plan.report(path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
            if plan.tree.exists(COPILOT_SERVERS):  # once that file is mended, the copy follows it again
                plan.new.settings.append((setting, trace))
        elif not (is_own_file and _others_rely_on(document.text, setting)):
            text = settings_text.remove(document.text, setting, trace, document.newline)
            if is_own_file and text.strip() == "{}":
                text = ""  # the setting that made the file went before this one
            _store_setting(plan, setting, text, ItemReason.SETTING_REMOVED)
    except (ValueError, UnreadableError) as error:
        _skip_setting(plan, setting, error, ItemReason.REMOVE_BY_HAND)
        plan.new.settings.append((setting, trace))


def _label(setting: Setting) -> str:
    return ".".join(setting.keys)


def _others_rely_on(text: str, setting: Setting) -> bool:
    """Whether this is a hook file's `version`, and the user has since added hooks that need it."""
    return setting.keys == ("version",) and any(json.loads(text).get("hooks", {}).values())


def _may_be_last_copy(tree: Tree, setting: Setting) -> bool:
    """Whether this is a server copied from Copilot's file, and that file is now gone or cannot be read."""
    is_copy = setting.path == SHARED_SERVERS and setting.keys[-1] != SERVER
    return is_copy and (not tree.exists(COPILOT_SERVERS) or copilot_servers(tree) is None)


def _skip_setting(plan: InstallPlan, setting: Setting, error: Exception, advice: ItemReason) -> None:
    """Report a file that cannot be edited, with the text for the user to add or remove."""
    if isinstance(error, OutOfReachError):  # an edit by hand would do the same harm
        item = PlanItem(setting.path, ItemAction.SKIPPED, ItemReason.UNUSABLE, (str(error),))
    else:
        cause, snippet = str(error).rstrip("."), settings_text.snippet(setting)
        item = PlanItem(setting.path, ItemAction.SKIPPED, advice, (cause,), snippet)
    if item not in plan.items:
        plan.items.append(item)


def _store_setting(plan: InstallPlan, setting: Setting, text: str, reason: ItemReason) -> None:
    """Write a file of settings, and report one item for it, however many of them change."""
    action = _store(plan, setting.path, text)
    for number, item in enumerate(plan.items):
        if item.path == setting.path and item.reason is reason:
            if item.action is ItemAction.CREATED:
                action = item.action
            names = tuple(dict.fromkeys((*item.names, _label(setting))))
            plan.items[number] = PlanItem(item.path, action, reason, names)
            return
    plan.report(setting.path, action, reason, _label(setting))
