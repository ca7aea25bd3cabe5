"""The flags and habits that people bring from the Node tool."""

import json

import pytest

from support import PACK, cli, data, tree, write

TOKEN = "ghp_" + "aB3" * 12


def node_project(*packs):
    write("_bmad/.bmad-plus-install.json", json.dumps({"packs": ["core", *packs], "ides": ["gemini-cli"]}))


@pytest.mark.parametrize("command", ["install", "update"])
def test_skip_leaves_the_assistants_as_they_are(installed, command):
    assert data(command, "--tools", "skip")["changed"] is False


def test_skip_sets_no_assistant_up_in_a_first_install():
    write("CLAUDE.md", "# Ours\n")
    assert data("install", "--tools", "skip")["tools"] == []


def test_skip_stands_alone():
    assert "cannot go with" in cli("install", "--tools", "skip,cursor", code=2).err


@pytest.mark.parametrize("command", ["update -l fr", "doctor --lang pt-br", "uninstall -y -l en"])
def test_a_language_is_accepted(installed, command):
    assert cli(*command.split()).err == ""


@pytest.mark.parametrize("word, stored", [("yes", True), ("no", False)])
def test_acceptance_may_be_yes_or_no(memory, word, stored):
    assert data("mem", "write", "--agent", "dev", "--accept", word)["written"]["signals"] == {
        "acceptance": stored
    }


def test_a_recalled_event_has_its_record(memory):
    cli("mem", "write", "--agent", "dev", "--task", "Feed the seal")
    written = data("mem", "write", "--agent", "dev", "--task", "Wash the walrus", "--ci", "pass")["written"]
    assert data("mem", "recall", "walrus")["results"][0]["event"] == written


def test_the_record_holds_no_secret(memory):
    event = {"id": "e1", "task": f"walrus {TOKEN}", "more": [{"password": "hunter2-Xk29q"}]}
    write(".bmad/memory/journal.ndjson", json.dumps(event))
    shown = json.dumps(data("mem", "recall", "walrus")["results"][0]["event"])
    assert TOKEN not in shown
    assert "hunter2" not in shown


def test_update_brings_no_pack_that_the_project_never_had():
    node_project("seo")
    before = tree(without=())
    assert "nothing of ours to update" in cli("update", "-y").out
    assert data("update", "--check")["changed"] is False
    assert tree(without=()) == before


def test_update_brings_a_pack_that_is_asked_for():
    node_project("seo")
    assert "memory" in data("update", "-p", "memory")["packs"]


def test_uninstall_says_how_to_get_the_node_tools_pack_back():
    node_project("memory")
    write(f"{PACK}/zecher-agent.md", "The Node tool's agent")
    cli("update", "-y")
    assert "npx bmad-plus install --packs memory" in cli("uninstall", "-y").out


@pytest.mark.parametrize("command", ["install -p seo", "update -p memory,shield", "autoconfig"])
def test_what_only_the_node_tool_has_is_said_to_be_so(command):
    assert "Node tool" in cli(*command.split(), code=2).err


def test_a_mistyped_pack_is_still_corrected():
    assert "Did you mean 'memory'?" in cli("install", "-p", "memroy", code=2).err
