"""Render a Copier template into an empty folder.

Someone else's template is data. It is rendered from a copy, with a configuration that runs nothing, with no
filter that reads this machine, and within limits of time, memory and disk.
"""

import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment
from jinja2.ext import Extension
from jinja2.filters import FILTERS

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline, one_line, shorten
from bmad_plus.formats.yaml import as_json_value, load
from bmad_plus.packs import listing
from bmad_plus.packs.discovery import CONFIGS
from bmad_plus.packs.pack import PackFile, TemplateAnswers

MOST_SECONDS = 60
_MOST_MEMORY = 256 * files.MIB
_SECONDS_BETWEEN_CHECKS = 0.1
_OUT_OF_MEMORY = (
    f"it is over the limit of {files.describe_size(_MOST_MEMORY)} of memory, "
    f"and a pack's limit is {files.describe_size(listing.MOST_BYTES)}"
)

_REFUSED_SETTINGS = {
    "_tasks": "run commands",
    "_migrations": "run commands",
    "_jinja_extensions": "run Python code",
    "_external_data": "read files outside the pack",
}
_HARMLESS_SETTINGS = ("_exclude", "_subdirectory", "_templates_suffix", "_min_copier_version")
_SYNTAX_OPTION = regex(r"\w+_(?:start|end)_string|line_\w+_prefix|[a-z]+_blocks|keep_trailing_newline")
_CONTROL = regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_EXPRESSION = regex(r"(?s)[{\[][{\[%].*?(?:[}\]%][}\]]|$)")
_UNANSWERED = regex(r'Question "(.+)" is required')
_LONGEST_CAUSE = 300

# Copier's other filters list folders, read the environment, or give another result each time.
_PURE_FILTERS = """
    ans_groupby b64decode b64encode basename bool checksum combine comment dirname flatten from_json
    from_yaml from_yaml_all hash mandatory md5 quote regex_escape regex_findall regex_replace regex_search
    sha1 splitext strftime ternary to_datetime to_json to_nice_json to_nice_yaml to_uuid to_yaml type_debug
""".split()


class CopierOutput(NamedTuple):
    files: dict[str, PackFile]
    answers: dict[str, Any]  # without the questions that `when` skipped


class RenderedTemplate(NamedTuple):
    files: dict[str, PackFile]
    answers: dict[str, Any]  # without the secret ones
    secrets: list[str]  # the secret questions that the user answered, and did not leave to the default
    secret_files: list[str]  # those that show such an answer


class Template:
    """Someone else's template, with its configuration checked."""

    def __init__(self, pack_files: Mapping[str, PackFile]) -> None:
        self._files = pack_files
        self._config = _read_config(pack_files)
        self.questions = [name for name in self._config if not name.startswith("_")]
        self._secrets = self._secret_questions()
        self.suffix = str(self._config.get("_templates_suffix", ".jinja"))
        self.subdirectory = str(self._config.get("_subdirectory") or "").strip("/")

    def render(self, asked: TemplateAnswers) -> RenderedTemplate:
        """Render the template. A second run without the secret answers shows which files hold them."""
        context = {name: value for name, value in asked.context.items() if self._mentions(name)}
        known = {name: value for name, value in asked.given.items() if name in (*self.questions, *context)}
        _check_answers(known)
        with tempfile.TemporaryDirectory(prefix="bmad-plus-") as scratch:
            folder = Path(scratch)
            self._copy_to(folder)
            output = _run(folder, context | known, asked.can_ask)
            _check_answers(output.answers)
            public = {name: known.get(name, value) for name, value in context.items()}
            public |= {name: value for name, value in output.answers.items() if name not in self._secrets}
            secrets = [name for name in self._secrets if name in known]
            if asked.can_ask:
                typed = [name for name in self._secrets if name in output.answers and name not in known]
                secrets += [name for name in typed if not _is_default(folder, public | output.answers, name)]
            plain = _run(folder, public, asks=False).files if secrets else output.files
        for name in self._secrets:
            answer = str(output.answers.get(name, ""))
            if answer and any(answer in path for path in output.files.keys() - plain.keys()):
                raise BmadError(f"The pack would put the secret answer to '{inline(name)}' in a file's name.")
        secret_files = [path for path, file in output.files.items() if plain.get(path) != file]
        return RenderedTemplate(output.files, as_json_value(public), secrets, secret_files)

    def questions_behind(self, text: str | None) -> set[str]:
        """Return the questions that a template uses: directly, in another's default, or in an included file.

        None stands for a template with an expression in its name, which cannot be told from the others.
        """
        unread = dict(self._files)
        pending = [text] if text is not None else [f.text or "" for p, f in unread.items() if _names_used(p)]
        found: set[str] = set()
        while pending:
            expressions = " ".join(_EXPRESSION.findall(pending.pop()))
            names = _names_used(expressions).intersection(self.questions) - found
            found |= names
            pending += [str(self._config[name]) for name in names]
            pending += [unread.pop(path).text or "" for path in list(unread) if path in expressions]
        return found

    def _mentions(self, name: str) -> bool:
        """Tell whether the template uses a variable that it does not ask for."""
        use = re.compile(rf"[{{\[][{{\[%][^}}\]]*\b{name}\b")
        texts = (path + (file.text or "") for path, file in self._files.items())
        return name not in self.questions and any(map(use.search, texts))

    def _secret_questions(self) -> list[str]:
        """Return the questions marked or listed as secret, and those whose default is made from one."""
        listed = self._config.get("_secret_questions")
        secrets: list[str] = []
        for name in self.questions:  # a default can use only the answers before it
            asked = self._config[name]
            question = asked if isinstance(asked, dict) else {"default": asked}
            used = _names_used(str(question.get("default")))
            is_listed = name in (listed if isinstance(listed, list) else [listed])
            if is_listed or question.get("secret") or used.intersection(secrets):
                secrets.append(name)
        return secrets

    def _copy_to(self, folder: Path) -> None:
        for path, file in self._files.items():
            # Copier reads any copier.* at the top. Its answers file would hold this copy's path.
            if ("/" not in path and path.lower().startswith("copier.")) or "_copier_conf" in path:
                continue
            text = file.text if self.suffix and path.endswith(self.suffix) else None
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes((file.data or b"") if text is None else text.encode())
            (folder / path).chmod(0o700 if file.is_executable else 0o600)
        config = yaml.safe_dump(self._safe_config(), sort_keys=False)
        (folder / "copier.yml").write_text(config, encoding="utf-8")

    def _safe_config(self) -> dict[str, Any]:
        """Return the questions and the harmless settings, with the tool's own restrictions added."""
        kept = (*self.questions, *_HARMLESS_SETTINGS)
        config = {name: value for name, value in self._config.items() if name in kept}
        asked = self._config.get("_envops")
        options = asked.items() if isinstance(asked, dict) else ()
        syntax = {name: value for name, value in options if _SYNTAX_OPTION.fullmatch(str(name))}
        config["_envops"] = {"keep_trailing_newline": True, **syntax, "undefined": "jinja2.StrictUndefined"}
        config["_secret_questions"] = self._secrets
        config["_jinja_extensions"] = [f"{__name__}.{PureFiltersOnly.__name__}"]
        return config


class PureFiltersOnly(Extension):
    """The one Jinja extension that a pack is rendered with. It removes the filters that read this machine."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        for name in environment.filters.keys() - {*FILTERS, *_PURE_FILTERS}:
            del environment.filters[name]


def run_copier(
    template: Path, answers: Mapping[str, Any], asks: bool = False, scratch: Path | None = None
) -> CopierOutput:
    """Return what Copier renders. The configuration must be the tool's own: whatever it names is run."""
    import copier  # slow to load
    import plumbum

    # With git on PATH, Copier starts it for each file and fails on GIT_DIR or a broken .gitconfig.
    # An empty PATH would mean the current folder, so it names a folder that is not there.
    with tempfile.TemporaryDirectory(dir=scratch) as empty, plumbum.local.env(PATH=f"{empty}/no-programs"):
        worker = copier.run_copy(
            str(template),
            empty,
            data=dict(answers),
            defaults=not asks,
            quiet=True,
            unsafe=True,
            settings=copier.Settings(),  # keeps the user's own Copier defaults out of the render
        )
        user, hidden = worker.answers.user, worker.answers.hidden
        given = {name: value for name, value in user.items() if name not in hidden}
        return CopierOutput(listing.read_own_folder(Path(empty)), given)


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


def _names_used(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_EXPRESSION.findall(text))))


def _read_config(pack_files: Mapping[str, PackFile]) -> dict[str, Any]:
    name = next(name for name in CONFIGS if name in pack_files)
    text = pack_files[name].text
    if text is None:
        raise BmadError(f"The pack's {name} is not text.")
    if re.search(r"(?m)^[^#\n]*(?<!\S)!include\s", text):
        raise BmadError(f"The pack's {name} uses !include, which packs may not. Put everything in that file.")
    config = {str(key): value for key, value in load(text, f"The pack's {name}").items()}
    for key, effect in _REFUSED_SETTINGS.items():
        if config.get(key):
            raise BmadError(
                f"The pack's {name} has {key}, which would {effect}. A pack is data: it must do without."
            )
    return config


def _check_answers(answers: Mapping[str, Any]) -> None:
    for name, value in answers.items():
        if isinstance(value, str) and _CONTROL.search(value):
            raise BmadError(f"The answer to '{inline(name)}' holds a control character. Give plain text.")


def _run(folder: Path, answers: Mapping[str, Any], asks: bool) -> CopierOutput:
    """Run Copier on the safe copy, within the limits, and check the names of the files that it made."""
    try:
        with tempfile.TemporaryDirectory(prefix="bmad-plus-") as scratch, _within_limits(Path(scratch)):
            output = run_copier(folder, answers, asks, Path(scratch))
    except Exception as error:  # a template's expressions can raise anything
        raise BmadError(_explain(error, folder)) from None
    listing.check_size("", [len(file.data or b"") for file in output.files.values()])
    for path in output.files:
        listing.check_path(path)
    return output


def _explain(error: Exception, folder: Path) -> str:
    if unanswered := _UNANSWERED.fullmatch(str(error)):
        name = inline(unanswered[1])
        return f"The pack asks for '{name}', which has no default. Give --data {name}=VALUE."
    said = _OUT_OF_MEMORY if isinstance(error, MemoryError) else str(error)
    cause = shorten(said.replace(f"{folder}/", "") or type(error).__name__, _LONGEST_CAUSE).rstrip(".")
    place = _failing_line(error, folder)
    remedy = "Its author can see why with `bmad-plus pack check`." if place else "Check it, and any --data."
    return f"The pack cannot be rendered: {place}{cause}. {remedy}"


def _failing_line(error: Exception, folder: Path) -> str:
    """Return the template's file and line, which Jinja puts in the traceback, as a message's prefix."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).is_relative_to(folder.resolve()):
            name = Path(frame.filename).relative_to(folder.resolve()).as_posix()
            return one_line(f"{name}:{frame.lineno}:") + " "
    return ""


def _is_default(folder: Path, answers: Mapping[str, Any], name: str) -> bool:
    """Tell whether a question would get the same answer unasked. Its default may rest on other answers."""
    others = {other: value for other, value in answers.items() if other != name}
    return bool(_run(folder, others, asks=False).answers.get(name) == answers[name])
