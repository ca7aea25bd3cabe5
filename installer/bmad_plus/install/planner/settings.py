"""Plan the settings in the assistants' own JSON and TOML files."""

import json
from contextlib import suppress
from typing import Any

from bmad_plus.assistants.table import Setting
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import neighbours, reach, settings
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import Step, StepAction, StepReason, skipped


def plan(planner: Planner, wanted: list[Setting]) -> None:
    records = [_renewed(planner, record, wanted) for record in planner.old.settings]
    for record in reversed(records):
        if settings.recorded(record) not in wanted:
            _drop(planner, record)
    for setting in wanted:
        _add(planner, setting, next((old for old in records if settings.recorded(old) == setting), None))


def _renewed(planner: Planner, record: dict[str, Any], wanted: list[Setting]) -> dict[str, Any]:
    """Rewrite a setting that is now wanted in another form. Where that fails, it is dropped and added."""
    old = settings.recorded(record)
    new = next((setting for setting in wanted if settings.is_same_place(old, setting)), None)
    if new is None or old in wanted:
        return record
    with suppress(ValueError, UnreadableError):
        document = planner.tree.document(old.path)
        if document and settings.current(document.source, new) == new.value:
            return record | {"value": new.value}
        if document and settings.current(document.source, old) == old.value:
            source = settings.replace(document.source, old, new, document.newline)
            planner.store_shared(old.path, document, source)
            _report(planner, new, StepAction.UPDATED, StepReason.SETTING_RENEWED)
            return record | {"value": new.value}
    return record


def _add(planner: Planner, setting: Setting, record: dict[str, Any] | None) -> None:
    try:
        document = planner.tree.document(setting.path)
        source, newline = (document.source, document.newline) if document else ("", "\n")
        value = settings.current(source, setting)
        if value is settings.ABSENT:
            if not settings.is_read_by_assistant(source, setting):
                raise ValueError("its comments or trailing commas make the assistant ignore it")
            source, trace = settings.add(source, setting, newline)
            planner.store_shared(setting.path, document, source)
            action = StepAction.UPDATED if document else StepAction.CREATED
            _report(planner, setting, action, StepReason.SETTING_ADDED)
            record = settings.record(setting, trace)
        elif value != setting.value:
            planner.report(setting.path, StepAction.KEPT, StepReason.SETTING_IS_USERS, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip(planner, setting, error, StepReason.ADD_BY_HAND)
    if record:
        planner.new.settings.append(record)


def _drop(planner: Planner, record: dict[str, Any]) -> None:
    setting, trace = settings.recorded(record), settings.Trace(record["made"], record["blank"])
    try:
        document = planner.tree.document(setting.path)
        value = settings.current(document.source if document else "", setting)
        if document and value == setting.value:
            if setting.path in planner.old.created and _others_rely_on(document.source, setting):
                return
            if neighbours.is_last_copy(planner.tree, setting):
                planner.report(setting.path, StepAction.KEPT, StepReason.SETTING_IS_USERS, _label(setting))
                return
            source = settings.remove(document.source, setting, trace, document.newline)
            if setting.path in planner.old.created and source.strip() == "{}":
                source = ""  # the setting that made the file went before this one
            planner.store_shared(setting.path, document, source)
            action = StepAction.UPDATED if planner.tree.exists(setting.path) else StepAction.REMOVED
            _report(planner, setting, action, StepReason.SETTING_REMOVED)
        elif value is not settings.ABSENT:
            planner.report(setting.path, StepAction.KEPT, StepReason.SETTING_EDITED, _label(setting))
    except (ValueError, UnreadableError) as error:
        _skip(planner, setting, error, StepReason.REMOVE_BY_HAND)
        planner.new.settings.append(record)


def _label(setting: Setting) -> str:
    return ".".join(setting.keys)


def _others_rely_on(source: str, setting: Setting) -> bool:
    """A hook file's `version` must stay for hooks that the user has added since."""
    return setting.keys == ("version",) and any(json.loads(source).get("hooks", {}).values())


def _skip(planner: Planner, setting: Setting, error: Exception, advice: StepReason) -> None:
    if isinstance(error, reach.OutOfReachError):  # an edit by hand would do the same harm
        step = skipped(setting.path, error)
    else:
        step = Step(setting.path, StepAction.SKIPPED, advice, (), str(error), settings.snippet(setting))
    if step not in planner.steps:
        planner.steps.append(step)


def _report(planner: Planner, setting: Setting, action: StepAction, reason: StepReason) -> None:
    """One step for a file, however many of its settings change."""
    for number, step in enumerate(planner.steps):
        if step.path == setting.path and step.reason is reason:
            if step.action is StepAction.CREATED:
                action = step.action
            planner.steps[number] = Step(
                step.path, action, reason, tuple(dict.fromkeys((*step.names, _label(setting))))
            )
            return
    planner.report(setting.path, action, reason, _label(setting))
