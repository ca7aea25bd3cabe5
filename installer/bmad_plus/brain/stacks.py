"""What marks a folder as a project, and what it is built with. To add a stack, add a row."""

import os
import re
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex, verbose

_NODE = {
    "typescript": "TypeScript",
    "next": "Next.js",
    "nuxt": "Nuxt",
    "react": "React",
    "react-native": "React Native",
    "vue": "Vue",
    "svelte": "Svelte",
    "@angular/core": "Angular",
    "astro": "Astro",
    "express": "Express",
    "fastify": "Fastify",
    "hono": "Hono",
    "@nestjs/core": "NestJS",
    "electron": "Electron",
    "@tauri-apps/api": "Tauri",
}
_PYTHON = {"django": "Django", "flask": "Flask", "fastapi": "FastAPI"}
_JVM = {"org.springframework.boot": "Spring Boot"}

# File name: its stack, and the frameworks that its dependencies reveal.
MARKERS: dict[str, tuple[str, dict[str, str]]] = {
    "pyproject.toml": ("Python", _PYTHON),
    "requirements.txt": ("Python", _PYTHON),
    "setup.py": ("Python", _PYTHON),
    "Pipfile": ("Python", _PYTHON),
    "Cargo.toml": ("Rust", {}),
    "go.mod": ("Go", {}),
    "composer.json": ("PHP", {"laravel/framework": "Laravel", "symfony/framework-bundle": "Symfony"}),
    "Gemfile": ("Ruby", {"rails": "Rails"}),
    "pom.xml": ("Java", _JVM),
    "build.gradle": ("Java", _JVM),
    "build.gradle.kts": ("Kotlin", _JVM),
    "*.sln": (".NET", {}),
    "*.csproj": (".NET", {}),
    "mix.exs": ("Elixir", {"phoenix": "Phoenix"}),
    "pubspec.yaml": ("Dart", {"flutter": "Flutter"}),
    "Package.swift": ("Swift", {}),
    "CMakeLists.txt": ("C/C++", {}),
    "package.json": ("Node.js", _NODE),
    "deno.json": ("Deno", {}),
    "deno.jsonc": ("Deno", {}),
}
# File name: the text by which it declares that subfolders are its parts.
MONOREPO_SIGNS = {
    "package.json": '"workspaces"',
    "pnpm-workspace.yaml": "packages",
    "Cargo.toml": "[workspace",
    "go.work": "use",
    "pyproject.toml": "workspace]",
    "pom.xml": "<modules>",
    "settings.gradle*": "include",
    "CMakeLists.txt": "add_subdirectory",
    "*.sln": "Project(",
}
NAMES = {name for stack, frameworks in MARKERS.values() for name in (stack, *frameworks.values())}
_DEPENDENCY_TABLE = verbose(r"""
    " (?: dependencies | devDependencies | peerDependencies | require ) "
    \s*+ : \s*+
    \{ ( [^{}]*+ )  # its keys and values
    """)
_JSON_KEY = regex(r'"([^"]++)"\s*+:')
_PROSE = regex(r"#.*|^description.*", re.MULTILINE)
_PACKAGE_NAME = regex(r"[\w.-]+")
_PARTS_OF_A_STACK = ("language", "framework", "runtime")  # other keys, such as "avoid", are shown by name


def marker_of(file_name: str) -> str:
    """Return the key of `MARKERS` that a file's name matches, or nothing."""
    key = file_name if file_name in MARKERS else f"*{os.path.splitext(file_name)[1]}"
    return key if key in MARKERS else ""


def stacks_of(marker_files: list[Path]) -> list[str]:
    """Return the languages and frameworks that marker files reveal, those nearest to the root first."""
    found, order = [], list(MARKERS)
    for path in sorted(marker_files, key=lambda path: (len(path.parts), order.index(marker_of(path.name)))):
        stack, frameworks = MARKERS[marker_of(path.name)]
        dependencies = _dependencies(path) if frameworks else set()
        found += [stack, *(name for dependency, name in frameworks.items() if dependency in dependencies)]
    return list(dict.fromkeys(found))


def stack_text(stack: object) -> str:
    """Return a card's stack as text. A hand-written card may hold a mapping or a list."""
    if isinstance(stack, dict):
        stack = [
            item if name in _PARTS_OF_A_STACK else f"{name}: {stack_text(item)}"
            for name, item in stack.items()
        ]
    if isinstance(stack, list):
        return ", ".join(filter(None, map(stack_text, stack)))
    return "" if stack is None else str(stack)


def _dependencies(path: Path) -> set[str]:
    data = None
    with suppress(UnreadableError):  # a broken manifest still marks its stack
        data = files.read_bytes(path, files.INPUT_LIMIT)
    # The names sought are ASCII, which reads the same in any encoding once UTF-16's zeros are gone.
    text = (data or b"").replace(b"\0", b"").decode("ascii", "ignore")
    if path.suffix == ".json":  # read loosely, so that a stray comma or comment hides nothing
        tables = " ".join(_DEPENDENCY_TABLE.findall(text))
        return set(_JSON_KEY.findall(tables))
    return set(_PACKAGE_NAME.findall(_PROSE.sub("", text.lower())))
