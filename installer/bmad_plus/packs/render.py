"""Render a Copier template into an empty folder.

Someone else's template is data. It is rendered from a copy, with a configuration that runs nothing, with no
filter that reads this machine, and within limits of time, memory and disk.
"""

import posixpath
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, StrictUndefined, Undefined, pass_context
from jinja2.ext import Extension
from jinja2.filters import FILTERS
from jinja2.runtime import Context

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline, one_line, shorten, words
from bmad_plus.formats.yaml import as_json_value, load
from bmad_plus.packs import listing
from bmad_plus.packs.discovery import CONFIGS
from bmad_plus.packs.pack import PackFile, TemplateAnswers

MOST_SECONDS = 60
_MOST_MEMORY = 256 * files.MIB
_SECONDS_BETWEEN_CHECKS = 0.1

_REFUSED_SETTINGS = {
    "_tasks": "run commands",
    "_migrations": "run commands",
    "_jinja_extensions": "run Python code",
    "_external_data": "read files outside the pack",
}
_HARMLESS_SETTINGS = """
    _exclude _skip_if_exists _subdirectory _templates_suffix _min_copier_version _answers_file
""".split()
_JOINED_SETTINGS = ("_exclude", "_skip_if_exists", "_secret_questions", "_jinja_extensions")
_MESSAGES = ("_message_before_{}", "_message_after_{}")  # of a copy, or of an update
_SYNTAX_OPTION = regex(
    r"\w+_(?:start|end)_string|line_\w+_prefix|[a-z]+_blocks|keep_trailing_newline|newline_sequence"
    r"|autoescape|undefined"
)
_ANSWERS_FILE = ".copier-answers.yml"
_UNSTEADY_NAMES = "now make_secret lipsum _src_path _commit _copier_python _copier_operation".split()
_CONTROL = regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LONGEST_CAUSE = 300

# Copier's other filters list folders, read the environment, or give another result each time.
_PURE_FILTERS = """
    ans_groupby b64decode b64encode basename bool checksum combine comment dirname extract flatten from_json
    from_yaml from_yaml_all hash mandatory md5 quote regex_escape regex_findall regex_replace regex_search
    sha1 splitext subelements ternary to_datetime to_json to_nice_json to_nice_yaml to_uuid to_yaml type_debug
    win_basename win_dirname win_splitdrive
""".split()


class RenderedTemplate(NamedTuple):
    files: dict[str, PackFile]
    answers: dict[str, Any]  # without the questions that `when` skipped
    messages: list[str]
    users_files: list[str]  # those under `_skip_if_exists`
    secrets: Sequence[str] = ()  # the secret questions that the user answered; `answers` omits them
    secret_files: Sequence[str] = ()  # those that show such an answer


class Template:
    """Someone else's template, with its configuration checked."""

    def __init__(self, pack_files: Mapping[str, PackFile]) -> None:
        self._files = pack_files
        self._config = _read_config(pack_files)
        self.questions = [name for name in self._config if not name.startswith("_")]
        self._expression = _expression_pattern(self._config["_envops"])
        self._secrets = self._secret_questions()
        suffix = self._config.get("_templates_suffix")
        self.suffix = ".jinja" if suffix is None else str(suffix)
        self.subdirectory = posixpath.normpath(f"/{self._config.get('_subdirectory') or ''}").strip("/")

    def render(self, asked: TemplateAnswers) -> RenderedTemplate:
        """Render the template. A second run without the secret answers shows which files hold them."""
        used = {n for path, file in self._files.items() for n in self._names_in(path + (file.text or ""))}
        used = (used | {"_time"} if "strftime" in used else used) - set(self.questions)
        earlier = asked.earlier or {}
        values = {**asked.context, **earlier, **asked.given}
        context = {name: values[name] for name in asked.context if name in used}
        last = {name: value for name, value in earlier.items() if name in self.questions}
        given = {name: value for name, value in asked.given.items() if name in self.questions}
        _check_answers(context | last | given)
        with tempfile.TemporaryDirectory(prefix="bmad-plus-") as scratch:
            folder = Path(scratch)
            self._copy_to(folder, self._safe_config(asked))
            output = _run(folder, context | given, asked.can_ask, last)
            answers = context | output.answers
            _check_answers(answers)
            public = {name: value for name, value in answers.items() if name not in self._secrets}
            secrets = [name for name in self._secrets if name in last | given]
            typed = [n for n in self._secrets if asked.can_ask and n in answers and n not in secrets]
            secrets += [name for name in typed if not _is_default(folder, answers, name)]
            plain = _run(folder, public) if secrets else output
        # A secret may decide whether a file is made, but the file's name goes into git.
        harmless = set(words(" ".join([*self._files, *plain.files, *map(str, public.values())])))
        if not harmless.issuperset(words(" ".join(output.files))):
            names = inline(", ".join(secrets))
            raise BmadError(f"The pack would put the secret answer to '{names}' in a file's name.")
        secret_files = [path for path, file in output.files.items() if plain.files.get(path) != file]
        return RenderedTemplate(
            output.files, as_json_value(public), plain.messages, output.users_files, secrets, secret_files
        )

    def questions_behind(self, text: str | None) -> set[str]:
        """Return the questions that a template uses, directly or by way of another question.

        None stands for a template with an expression in its name, which cannot be told from the others.
        """
        unnamed = (file.text or "" for path, file in self._files.items() if self._expression.search(path))
        pending, found = list(unnamed) if text is None else [text], set[str]()
        while pending:
            names = self._names_in(pending.pop()).intersection(self.questions) - found
            found |= names
            pending += [str(self._config[name]) for name in names]
        return found

    def _names_in(self, text: str) -> set[str]:
        """Return the names in a text's expressions, and in those of the files that it includes."""
        pending, unread, names = [text], dict(self._files), set[str]()
        while pending:
            if expressions := " ".join(self._expression.findall(pending.pop())):
                names.update(re.findall(r"\w+", expressions))
                pending += [unread.pop(path).text or "" for path in list(unread) if path in expressions]
        return names

    def _secret_questions(self) -> list[str]:
        """Return the questions marked or listed as secret, and those whose default is made from one."""
        listed = _as_list(self._config.get("_secret_questions"))
        secrets: list[str] = []
        for name in self.questions:  # a default can use only the answers before it
            question = _question(self._config[name])
            used = self._names_in(str(question.get("default")))
            if name in listed or question.get("secret") or used.intersection(secrets):
                secrets.append(name)
        return secrets

    def _copy_to(self, folder: Path, config: dict[str, Any]) -> None:
        for path, file in self._files.items():
            # The pack's record takes the place of Copier's answers file.
            if re.fullmatch(r"(?i)copier\.(?:[^/]*\.)?ya?ml\w*", path) or "_copier_conf.answers_file" in path:
                continue
            text = file.text if self.suffix and path.endswith(self.suffix) else None
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes((file.data or b"") if text is None else text.encode())
            (folder / path).chmod(0o700 if file.is_executable else 0o600)
        (folder / "copier.yml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")

    def _safe_config(self, asked: TemplateAnswers) -> dict[str, Any]:
        """Return the questions and the harmless settings, with the tool's own restrictions added."""
        config = {name: self._config[name] for name in _HARMLESS_SETTINGS if name in self._config}
        for name in self.questions:
            is_settled = asked.can_ask and name in (asked.earlier or ())
            config[name] = _question(self._config[name]) | ({"ask": False} if is_settled else {})
        for name in _MESSAGES:  # Copier would print them, but it returns the default of a skipped question
            if message := self._config.get(name.format("copy" if asked.earlier is None else "update")):
                config[f"message {name}"] = {"type": "str", "when": False, "default": message}
        config["_envops"] = {"undefined": "jinja2.StrictUndefined", **self._config["_envops"]}
        config["_secret_questions"] = self._secrets
        config["_jinja_extensions"] = [f"{__name__}.{SameEverywhere.__name__}"]
        # Copier has no variable for a question that it skips and that has no default.
        optional = [name for name in self.questions if "when" in config[name]]
        return {"optional questions": {"type": "yaml", "when": False, "default": optional}} | config


class SameEverywhere(Extension):
    """The one Jinja extension that a pack is rendered with. It refuses what depends on the machine or run."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        environment.context_class = _SteadyContext
        for name in environment.filters.keys() - {*FILTERS, *_PURE_FILTERS} | {"random"}:
            environment.filters[name] = _refusal(f"the filter {name}")
        environment.filters["strftime"] = _strftime


class _SteadyContext(Context):
    """A template's variables, without those that tell of this machine or of the temporary copy."""

    def resolve_or_missing(self, key: str) -> Any:
        value = super().resolve_or_missing(key)
        if key in _UNSTEADY_NAMES and key not in self.vars and (key[0] == "_" or callable(value)):
            return _refusal(key)
        if key == "_copier_answers":
            return {name: answer for name, answer in value.items() if name != "_src_path"}
        if key == "_copier_conf":
            steady = {"sep": "/", "dst_path": ".", "answers_file": value["answers_file"]}
            return {name: _refusal(f"{key}.{name}") for name in value} | steady
        if key not in self and key in self.parent.get("optional questions", ()):
            return Undefined(name=key)
        return value


def _refusal(what: str) -> Any:
    """Return a value that gives the reason when a template calls it or uses it in any other way."""
    return StrictUndefined(f"A pack may not use {what}, which differs between machines or between runs")


@pass_context
def _strftime(context: Context, pattern: str, second: int | None = None) -> str:
    """Format a time as on the day when the pack was added, so that an update changes nothing by itself."""
    added = datetime.fromisoformat(context["_time"])
    return (added if second is None else datetime.fromtimestamp(int(second), added.tzinfo)).strftime(pattern)


def run_copier(
    template: Path,
    answers: Mapping[str, Any],
    asks: bool = False,
    scratch: Path | None = None,
    last: Mapping[str, Any] | None = None,
) -> RenderedTemplate:
    """Return what Copier renders. The configuration must be the tool's own: whatever it names is run.

    Of the `last` answers, Copier drops those that are no longer valid or no longer asked for.
    """
    import copier  # slow to load
    import plumbum

    data = dict(answers)
    folder_name = str(data.pop("_folder_name", "")) or "project"
    if folder_name == ".." or folder_name != Path(folder_name).name:
        raise BmadError(f"'{inline(folder_name)}' is no name of a folder.")
    # With git on PATH, Copier starts it for each file and fails on GIT_DIR or a broken .gitconfig.
    # An empty PATH would mean the current folder, so it names a folder that is not there.
    with (
        tempfile.TemporaryDirectory(dir=scratch) as empty,
        plumbum.local.env(PATH=f"{empty}/no/programs"),
        warnings.catch_warnings(action="ignore"),
    ):
        output = Path(empty, folder_name)
        output.mkdir()
        (output / _ANSWERS_FILE).write_text(yaml.safe_dump(dict(last or {})), encoding="utf-8")
        worker = copier.run_copy(
            str(template),
            output,
            data=data,
            defaults=not asks,
            overwrite=True,
            quiet=True,
            unsafe=True,
            settings=copier.Settings(),  # keeps the user's own Copier defaults out of the render
        )
        (output / _ANSWERS_FILE).unlink()
        rendered, found = listing.read_own_folder(output), {**worker.answers.last, **worker.answers.user}
        return RenderedTemplate(
            rendered,
            {name: value for name, value in found.items() if name not in worker.answers.hidden},
            [found[key] for name in _MESSAGES if (key := f"message {name}") in found],
            [path for path in rendered if worker.match_skip(Path(path))],
        )


@contextmanager
def _within_limits(output: Path) -> Iterator[None]:
    """Raise inside the block once it passes a limit, or fills `output` with more than a pack may hold.

    Only processor time counts, so a person may take as long as they like to answer a question.
    """
    deadline = time.process_time() + MOST_SECONDS
    with ExitStack() as restore:
        if sys.platform != "win32":  # which has no such timer

            def check(*_: object) -> None:
                try:
                    if time.process_time() > deadline:
                        raise TimeoutError(f"it is over the limit of {MOST_SECONDS} seconds")
                    listing.check_size("", [e.stat().st_size for _, e in files.walk(output) if e.is_file()])
                finally:  # Jinja swallows an error that is raised while it works out a constant
                    signal.setitimer(signal.ITIMER_PROF, _SECONDS_BETWEEN_CHECKS)

            restore.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, check))
            restore.callback(signal.setitimer, signal.ITIMER_PROF, 0)
            check()
        if sys.platform == "linux":  # no other system enforces this limit
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            restore.callback(resource.setrlimit, resource.RLIMIT_DATA, (soft, hard))
            with suppress(OSError):  # a container may have no /proc
                in_use = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
                if soft == resource.RLIM_INFINITY or soft > in_use + _MOST_MEMORY:
                    resource.setrlimit(resource.RLIMIT_DATA, (in_use + _MOST_MEMORY, hard))
        yield


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _question(asked: object) -> dict[str, Any]:
    return dict(asked) if isinstance(asked, dict) else {"default": asked}


def _expression_pattern(syntax: Mapping[str, Any]) -> re.Pattern[str]:
    """Return a pattern for Jinja's expressions and statements, in the pack's own brackets."""
    forms = []
    for kind, start, end in (("variable", "{{", "}}"), ("block", "{%", "%}")):
        start, end = syntax.get(f"{kind}_start_string", start), syntax.get(f"{kind}_end_string", end)
        forms.append(f"{re.escape(str(start))}.*?(?:{re.escape(str(end))}|$)")
    if prefix := syntax.get("line_statement_prefix"):
        forms.append(f"{re.escape(str(prefix))}[^\n]*\n?")
    return re.compile("|".join(forms), re.DOTALL)


def _read_config(pack_files: Mapping[str, PackFile]) -> dict[str, Any]:
    name = next(name for name in CONFIGS if name in pack_files)
    text = pack_files[name].text
    if text is None:
        raise BmadError(f"The pack's {name} is not text.")
    if re.search(r"(?m)^[^#\n]*(?<!\S)!include\s", text):
        raise BmadError(f"The pack's {name} uses !include, which packs may not. Put everything in that file.")
    config: dict[str, Any] = {}
    for document in re.split(r"(?m)^(?=---(?:\s|$))", text):  # Copier takes several, and the last one wins
        for key, value in load(document, f"The pack's {name}").items():
            is_joined = key in _JOINED_SETTINGS and key in config
            config[str(key)] = [*_as_list(config[key]), *_as_list(value)] if is_joined else value
    for key, effect in _REFUSED_SETTINGS.items():
        if config.get(key):
            raise BmadError(
                f"The pack's {name} has {key}, which would {effect}. A pack is data: it must do without."
            )
    config["_envops"] = config["_envops"] if isinstance(config.get("_envops"), dict) else {}
    for option in map(str, config["_envops"]):
        if not _SYNTAX_OPTION.fullmatch(option):  # Jinja's other options could load code
            raise BmadError(f"The pack's _envops has '{inline(option)}', which packs may not set.")
    return config


def _check_answers(answers: Mapping[str, Any]) -> None:
    for name, value in answers.items():
        if isinstance(value, str) and _CONTROL.search(value):
            raise BmadError(f"The answer to '{inline(name)}' holds a control character. Give plain text.")


def _run(
    folder: Path, answers: Mapping[str, Any], asks: bool = False, last: Mapping[str, Any] | None = None
) -> RenderedTemplate:
    """Run Copier on the safe copy, within the limits, and check the names of the files that it made."""
    try:
        with tempfile.TemporaryDirectory(prefix="bmad-plus-") as scratch, _within_limits(Path(scratch)):
            output = run_copier(folder, answers, asks, Path(scratch), last)
    except KeyboardInterrupt:  # Copier's is an Exception too, whose text holds the answers
        raise KeyboardInterrupt from None
    except Exception as error:  # a template's expressions can raise anything
        raise BmadError(_explain(error, folder)) from None
    output.files.pop("copier.yml", None)  # the tool's own, which a pack's `_exclude` may let through
    listing.check_size("", [len(file.data or b"") for file in output.files.values()])
    for path in output.files:
        listing.check_path(path)
    return output


def _explain(error: Exception, folder: Path) -> str:
    said = str(error).replace(f"{folder}/", "") or type(error).__name__
    if unanswered := re.fullmatch(r'Question "(.+)" is required', said):
        name = inline(unanswered[1])
        return f"The pack asks for '{name}', which has no default. Give --data {name}=VALUE."
    if isinstance(error, MemoryError):
        memory, disk = map(files.describe_size, (_MOST_MEMORY, listing.MOST_BYTES))
        said = f"it is over the limit of {memory} of memory, and a pack's limit is {disk}"
    place, remedy = "", "Check it, and any --data."
    for frame in traceback.extract_tb(error.__traceback__):  # Jinja puts the template's lines there
        with suppress(ValueError):  # for a frame of Python's own
            name = Path(frame.filename).relative_to(folder.resolve()).as_posix()
            place = f"{one_line(name)}:{frame.lineno}: "
            remedy = "Its author can see why with `bmad-plus pack check`."
    return f"The pack cannot be rendered: {place}{shorten(said, _LONGEST_CAUSE).rstrip('.')}. {remedy}"


def _is_default(folder: Path, answers: Mapping[str, Any], name: str) -> bool:
    """Tell whether a question would get the same answer unasked. Its default may rest on other answers."""
    others = {other: value for other, value in answers.items() if other != name}
    return bool(_run(folder, others).answers.get(name) == answers[name])
