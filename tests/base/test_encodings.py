"""No command writes bytes into a file on a guess about its encoding."""

import pytest

from support import MEMORY, briefed, cli, data, entries, note, read, write

pytestmark = pytest.mark.parametrize(
    "encoding, words",
    [
        ("shift_jis", "用意 キャッシュの教訓"),
        ("euc_kr", "캐시를 지운다"),
        ("gbk", "部署前清除缓存"),
        ("cp1251", "Очистить кэш"),
        ("cp1250", "Proč čekat"),
        ("cp1252", "Déjà vu"),
    ],
)


@pytest.fixture
def saved(encoding, words):
    return f"# Lessons\n\n### Cache\n{words}\n\n### Ports\nTwo.\n".encode(encoding)


def test_new_entries_go_to_the_second_file(saved):
    path = note("lessons.md", saved)
    for flags in (["--dry-run"], []):
        assert "lessons-2.md" in cli("memory", "add", "lesson", "Caffè", *flags).err
    cli("memory", "import", write("more.md", "# Lessons\n\n## Crème\nText.\n"), "-y")
    assert path.read_bytes() == saved
    assert all(title in read(f"{MEMORY}/lessons-2.md") for title in ("Caffè", "Crème"))
    assert len(entries()) == 4


def test_an_edit_may_add_only_ascii(saved):
    path = note("lessons.md", saved)
    assert "UTF-8" in cli("memory", "edit", "Ports", "--body", "Caffè", code=1).err
    cli("memory", "edit", "Ports", "--body", "Three.")
    assert path.read_bytes() == saved.replace(b"Two.", b"Three.")
    kept = data("memory", "edit", "Cache", "--body", "Gone.")["earlierText"]
    with open(kept, "rb") as file:
        assert saved.splitlines()[3] in file.read()


def test_an_archived_entry_keeps_its_bytes(saved, encoding, words):
    path = note("lessons.md", saved)
    cli("memory", "archive", "Cache")
    assert words in path.read_bytes().decode(encoding)


def test_a_handoff_is_saved_without_the_context_file(encoding, words):
    path = note("context.md", saved := f"## Current Focus\n{words}\n".encode(encoding))
    cli("memory", "handoff", "topic", "--changed", "Caffè", "--focus", "Crème", "--next", "Thé")
    assert path.read_bytes() == saved
    assert briefed("Next steps") == ["Thé"]
    assert "Crème" in read(next(path.parent.glob("sessions/*.md")))


def test_a_merge_keeps_the_bytes_of_both_sides(saved, encoding, words):
    added = f"\n### More\n{words[::-1]}\n".encode(encoding)
    ours = write("ours.md", saved.replace(b"Two.", b"Three."))
    cli("memory", "merge", write("base.md", saved), ours, write("theirs.md", saved + added))
    assert ours.read_bytes() == saved.replace(b"Two.", b"Three.") + added
