"""No file of ours hides one of the user's from an assistant, and none is made without need."""

import json
from pathlib import Path

import pytest

from support import MEMORY, cli, commit, read, tree, write

THEIRS = ".github/mcp.json"
TICKETS = {"command": "tickets", "args": ["--serve"]}


def servers(path):
    return json.loads(read(path))["mcpServers"]


def give_copilot(**named):
    write(THEIRS, json.dumps({"mcpServers": named}))


@pytest.mark.parametrize("tools", ["claude-code", "claude-code,copilot"])
def test_claude_gets_the_server_and_copilot_keeps_its_own(tools):
    give_copilot(tickets=TICKETS)
    before = tree()
    cli("install", "--tools", tools, "--mcp")
    assert list(servers(".mcp.json")) == ["bmad-plus", "tickets"]
    assert servers(".mcp.json")["tickets"] == TICKETS
    cli("doctor")
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == before


def test_copilot_alone_uses_the_file_that_it_has_until_claude_joins():
    give_copilot(tickets=TICKETS)
    cli("install", "--tools", "copilot", "--mcp")
    assert not Path(".mcp.json").exists()
    assert "bmad-plus" in servers(THEIRS)
    cli("install", "--tools", "copilot,claude-code")
    assert list(servers(".mcp.json")) == ["bmad-plus", "tickets"]
    assert servers(THEIRS) == {"tickets": TICKETS}


def test_claude_is_told_to_wait_for_the_server():
    cli("install", "--tools", "claude-code,copilot", "--mcp")
    assert servers(".mcp.json")["bmad-plus"] == {"command": "bmad-plus", "args": ["mcp"], "alwaysLoad": True}


def test_the_copies_follow_copilots_file():
    give_copilot(tickets=TICKETS)
    cli("install", "--tools", "claude-code", "--mcp")
    give_copilot(tickets={"command": "tickets2"}, wiki={"command": "wiki"})
    cli("update", "--check", code=1)
    cli("update")
    assert servers(THEIRS).items() < servers(".mcp.json").items()


@pytest.mark.parametrize("left", [{}, {"wiki": {"command": "wiki"}}])
def test_a_server_that_leaves_copilots_file_loses_its_copy(left):
    give_copilot(tickets=TICKETS, **left)
    cli("install", "--tools", "claude-code", "--mcp")
    give_copilot(**left)
    cli("update")
    assert list(servers(".mcp.json")) == ["bmad-plus", *left]
    cli("update", "--check")


def test_the_copies_outlast_a_typo_in_copilots_file_and_follow_it_again():
    give_copilot(tickets=TICKETS)
    cli("install", "--tools", "claude-code", "--mcp")
    write(THEIRS, "{typo")
    cli("update")
    assert "tickets" in servers(".mcp.json")
    give_copilot()
    cli("update")
    assert "tickets" not in servers(".mcp.json")


def test_the_last_copy_of_a_server_is_never_removed():
    give_copilot(tickets=TICKETS)
    cli("install", "--tools", "claude-code", "--mcp")
    Path(THEIRS).unlink()
    cli("uninstall", "-y")
    assert servers(".mcp.json") == {"tickets": TICKETS}


def test_nothing_is_copied_into_a_file_of_the_users():
    give_copilot(tickets=TICKETS)
    write(".mcp.json", '{"mcpServers": {}}')
    cli("install", "--tools", "claude-code,copilot", "--mcp")
    assert list(servers(".mcp.json")) == ["bmad-plus"]


@pytest.mark.parametrize(
    ("server", "ignored"), [(TICKETS, THEIRS), (TICKETS | {"env": {"TOKEN": "ghp_" + "k7Q" * 12}}, "")]
)
def test_private_servers_are_not_copied_and_the_user_is_told(server, ignored):
    write(".gitignore", ignored)
    commit()
    give_copilot(tickets=server)
    assert "Claude Code has no server" in cli("install", "--tools", "claude-code,copilot", "--mcp").err
    assert not Path(".mcp.json").exists()
    assert "Rename it" in cli("doctor", code=1).out
    Path(THEIRS).rename(".mcp.json")
    cli("update")
    cli("doctor")


def test_opencode_gets_a_file_only_where_it_is_in_use(home):
    write("CLAUDE.md", "Ours\n")
    write(home / ".config/opencode/opencode.json", "{}")
    cli("install", "--tools", "claude-code")
    assert not Path("opencode.json").exists()
    cli("install", "--tools", "claude-code,opencode")
    assert "CLAUDE.md" in read("opencode.json")
    cli("install", "--tools", "claude-code")
    assert not Path("opencode.json").exists()
    write(".opencode/agents/review.md")
    cli("update")
    assert "CLAUDE.md" in read("opencode.json")
