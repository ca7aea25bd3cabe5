"""Plan the settings in the assistants' own JSON and TOML files."""

import json
from contextlib import suppress
from typing import Any

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.settings_text import ABSENT
from bmad_plus.assistants.settings_text import Trace as Trace
from bmad_plus.assistants.settings_text import add as add
from bmad_plus.assistants.settings_text import current as current
from bmad_plus.assistants.settings_text import depth as depth
from bmad_plus.assistants.settings_text import remove as remove
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import ownership, wanted
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem, Planner, skipped


def plan_settings(planner: Planner, wanted: list[Setting]) -> None:
    """Renew, drop and add settings until the files hold those that are wanted."""
    records = [_renewed(planner, record, wanted) for record in planner.old.settings]
    for record in reversed(records):
        if recorded(record) not in wanted:
            _drop(planner, record)
    for setting in wanted:
        _add(planner, setting, next((old for old in records if recorded(old) == setting), None))


def setting_record(setting: Setting, trace: Trace) -> dict[str, Any]:
    """Return the manifest's record of a setting that the tool added."""
    return setting._asdict() | {"keys": list(setting.keys)} | trace._asdict()


def recorded(record: dict[str, Any]) -> Setting:
    """Return the setting that a manifest's record describes."""
    return Setting(record["path"], tuple(record["keys"]), record["value"], record["is_item"])


def _renewed(planner: Planner, record: dict[str, Any], wanted: list[Setting]) -> dict[str, Any]:
    """Rewrite a setting that is now wanted in another form. Where that fails, it is dropped and added."""
    old = recorded(record)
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
            _report(planner, new, ItemAction.UPDATED, ItemReason.SETTING_RENEWED)
            return record | {"value": new.value}
    return record


def _add(planner: Planner, setting: Setting, record: dict[str, Any] | None) -> None:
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
            _report(planner, setting, action, ItemReason.SETTING_ADDED)
            record = setting_record(setting, trace)
        elif value != setting.value:
            planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip(planner, setting, error, ItemReason.ADD_BY_HAND)
    if record:
        planner.new.settings.append(record)


def _drop(planner: Planner, record: dict[str, Any]) -> None:
    """Remove a setting that the tool added, unless the user has changed it or still needs it."""
    setting, trace = recorded(record), Trace(record["made"], record["blank"])
    try:
        document = planner.tree.document(setting.path)
        value = settings_text.current(document.text if document else "", setting)
        if document and value == setting.value:
            if setting.path in planner.old.created and _others_rely_on(document.text, setting):
                return
            if wanted.is_last_copy(planner.tree, setting):
                planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_IS_USERS, _label(setting))
                return
            text = settings_text.remove(document.text, setting, trace, document.newline)
            if setting.path in planner.old.created and text.strip() == "{}":
                text = ""  # the setting that made the file went before this one
            planner.store_shared(setting.path, document, text)
            action = ItemAction.UPDATED if planner.tree.exists(setting.path) else ItemAction.REMOVED
            _report(planner, setting, action, ItemReason.SETTING_REMOVED)
        elif value is not ABSENT:
            planner.report(setting.path, ItemAction.KEPT, ItemReason.SETTING_EDITED, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip(planner, setting, error, ItemReason.REMOVE_BY_HAND)
        planner.new.settings.append(record)


def _label(setting: Setting) -> str:
    return ".".join(setting.keys)


def _others_rely_on(text: str, setting: Setting) -> bool:
    """A hook file's `version` must stay for hooks that the user has added since."""
    return setting.keys == ("version",) and any(json.loads(text).get("hooks", {}).values())


def _skip(planner: Planner, setting: Setting, error: Exception, advice: ItemReason) -> None:
    """Report a file that cannot be edited, with the text for the user to add or remove."""
    if isinstance(error, ownership.OutOfReachError):  # an edit by hand would do the same harm
        item = skipped(setting.path, error)
    else:
        item = PlanItem(
            setting.path, ItemAction.SKIPPED, advice, (), str(error), settings_text.snippet(setting)
        )
    if item not in planner.items:
        planner.items.append(item)


def _report(planner: Planner, setting: Setting, action: ItemAction, reason: ItemReason) -> None:
    """Report one item for a file, however many of its settings change."""
    for number, item in enumerate(planner.items):
        if item.path == setting.path and item.reason is reason:
            if item.action is ItemAction.CREATED:
                action = item.action
            planner.items[number] = PlanItem(
                item.path, action, reason, tuple(dict.fromkeys((*item.names, _label(setting))))
            )
            return
    planner.report(setting.path, action, reason, _label(setting))
