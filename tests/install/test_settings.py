import json
import tomllib
from pathlib import Path

import pytest

from support import cli, edit, read, tree, write


def test_a_plain_install_adds_no_hook_and_no_server():
    cli("install", "--tools", "all")
    assert not [name for name in tree() if name.endswith((".json", ".toml", ".js")) and ".bmad" not in name]


def test_settings_keep_their_comments_and_come_back_as_they_were():
    write(
        ".gemini/settings.json",
        '{\r\n  // mine\r\n  "hooks": {"SessionStart": [{"hooks": []}]}, /* too */\r\n}',
    )
    write(".codex/config.toml", '# mine\n[mcp_servers.other]\ncommand = "x"  # too\n')
    write("opencode.jsonc", "{ // mine\n}")
    cli("install", "--tools", "all")
    before = tree(without=[".bmad"])
    assert "/hooks" in cli("install", "--hooks", "--mcp").out
    assert "/hooks" in cli("doctor").out
    assert all(
        "mine" in read(name) and "bmad-plus" in read(name)
        for name in (".gemini/settings.json", "opencode.jsonc")
    )
    assert tomllib.loads(read(".codex/config.toml")) == {
        "mcp_optional_startup_grace_ms": 5000,
        "mcp_servers": {"other": {"command": "x"}, "bmad-plus": {"command": "bmad-plus", "args": ["mcp"]}},
    }
    cli("install", "--no-hooks", "--no-mcp")
    assert tree(without=[".bmad"]) == before
    assert not Path(".github").exists()


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_settings_are_edited_alike_whatever_their_line_ends(newline):
    name, text = ".gemini/settings.json", '{\n\t"hooks": {\n\t\t"AfterAgent": [] // mine\n\t}\n}\n'
    installed = []
    for ending in ("\n", newline):
        write(name, saved := text.replace("\n", ending))
        cli("install", "--tools", "gemini-cli", "--hooks")
        installed.append(Path(name).read_bytes().decode().replace(ending, "\n"))
        cli("uninstall", "-y")
        assert Path(name).read_bytes() == saved.encode()
    assert installed[0] == installed[1]


def test_comments_inside_our_settings_outlive_them():
    write(".cursor/hooks.json", hooks := '{"hooks":{"stop":[{"command":"x"}]}}')
    cli("install", "--tools", "codex-cli,gemini-cli,cursor", "--mcp", "--hooks")
    edit(".gemini/settings.json", '"args"', '// inside\n"args"')
    edit(".codex/config.toml", "args", "# inside\nargs")
    cli("uninstall", "-y")
    assert (read(".gemini/settings.json"), read(".codex/config.toml").strip()) == (
        "{}\n// inside\n",
        "# inside",
    )
    assert read(".cursor/hooks.json") == hooks


def test_what_the_user_adds_later_stays():
    cli("install", "--tools", "claude-code", "--hooks")
    edit(".claude/settings.json", "{", '{"model": "x",')
    cli("uninstall", "-y")
    assert json.loads(read(".claude/settings.json")) == {"model": "x"}


@pytest.mark.parametrize("content", ["{broken", '{"hooks": []}', "// comment\n{}", '{"a": 1, "a": 2}'])
def test_a_file_that_cannot_be_edited_safely_is_left_with_a_snippet(content):
    write(".claude/settings.json", content)
    assert '"SessionStart": [' in cli("install", "--tools", "claude-code", "--hooks").out
    assert read(".claude/settings.json") == content


@pytest.mark.parametrize("place", [0, 1])
def test_our_hook_leaves_a_group_that_the_user_has_joined(place):
    cli("install", "--tools", "claude-code", "--hooks")
    settings, theirs = json.loads(read(".claude/settings.json")), {"type": "command", "command": "./tidy.sh"}
    for groups in settings["hooks"].values():
        groups[0]["hooks"].insert(place, theirs)
    write(".claude/settings.json", joined := json.dumps(settings, indent=2))
    cli("update")
    assert read(".claude/settings.json") == joined
    cli("install", "--no-hooks")
    left = json.loads(read(".claude/settings.json"))["hooks"]
    assert [groups[0]["hooks"] for groups in left.values()] == [[theirs]] * len(settings["hooks"])


def test_a_file_that_codex_falls_back_on_stays_in_reach(home):
    write("TEAM.md", "Test first.\n")
    write(home / ".codex/config.toml", names := 'project_doc_fallback_filenames = ["GONE.md", "TEAM.md"]\n')
    assert "Also read TEAM.md" in cli("install", "--tools", "codex-cli").err
    assert "TEAM.md" not in read("AGENTS.md")
    cli("doctor", code=1)
    write(".codex/config.toml", names)
    cli("update")
    assert "Also read and follow TEAM.md." in read("AGENTS.md")
    cli("doctor")


def test_geminis_variable_names_the_folder_above_its_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "moved"))
    write(tmp_path / "moved/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    assert "hooksConfig.enabled" in cli("install", "--tools", "gemini-cli", "--hooks").err
