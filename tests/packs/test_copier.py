"""A template gives what Copier itself gives, or is refused with the reason."""

import shutil
from datetime import date
from pathlib import Path

import copier
import pytest

from support import cli, data, edit, read, tree, write
from upstream import SKILLS, add, skill_text

SHOP = f"{SKILLS}/shop"
COURIER = 'ships: true\ncourier: {default: nobody, when: "{{ ships }}"}\n'
SAMPLES = {
    "the folder's name": ("", {"skill/a.md.jinja": "{{ _folder_name }} {{ _copier_phase }}\n"}),
    "a skipped question": (
        'ships: false\ncourier: {type: str, when: "{{ ships }}"}\n',
        {"skill/a.md.jinja": "{% if courier %}x{% endif %}{{ courier is defined }}\n"},
    ),
    "types": (
        "n: 3\ntags: {multiselect: true, choices: [a, b], default: [b]}\nm: {type: json, default: '[1]'}\n",
        {"skill/a.md.jinja": "{{ n + 1 }} {{ tags }} {{ m }} {{ _copier_answers.n }}\n"},
    ),
    "names": (
        "tags: {type: yaml, default: [a, b]}\n",
        {
            "skill/{% yield t from tags %}{{ t }}{% endyield %}.md.jinja": "{{ t }}\n",
            "skill/{% if not tags %}none.md{% endif %}": "",
            "skill/x{{ _copier_conf.sep }}y.md": "y\n",
            "{{ _copier_conf.answers_file }}.jinja": "{{ _copier_answers | to_nice_yaml }}",
        },
    ),
    "exclusions": ("_exclude: ['*.txt', '!b.txt']\n", {"skill/a.txt": "", "skill/b.txt": "", "skill/~c": ""}),
    "brackets": (
        "_envops: {variable_start_string: '<<', variable_end_string: '>>', newline_sequence: \"\\r\\n\"}\n",
        {"skill/a.md.jinja": "<< _folder_name >> {{ kept }}\n"},
    ),
    "several documents": (
        "# Questions\n---\nn: 1\n_exclude: [a.txt]\n---\nn: 2\n_exclude: [b.txt]\n",
        {"skill/a.txt": "", "skill/b.txt": "", "skill/c.md.jinja": "{{ n }}\n"},
    ),
    "lenient": ("_envops: {undefined: jinja2.Undefined}\n", {"skill/a.md.jinja": "[{{ unknown }}]\n"}),
    "no suffix": ("_templates_suffix: ''\nn: 1\n", {"skill/a.md": "{{ n }}\n", "skill/b.png": b"\x89\xff"}),
    "default suffix": ("_templates_suffix: null\nn: 1\n", {"skill/a.md.jinja": "{{ n }}\n"}),
    "macros": (
        "",
        {
            "parts.jinja": "{% macro hi(now) %}Hi {{ now }}{% endmacro %}",
            "skill/a.md.jinja": "{% from 'parts.jinja' import hi %}{{ hi(pathjoin('a', 'b')) }}\n",
        },
    ),
    "a time": ("", {"skill/a.md.jinja": "{{ '%Y' | strftime(20000000) }} {{ 'a\\\\b' | win_basename }}\n"}),
}


def template(config, files=None, folder="../shop-pack", root=""):
    write(f"{folder}/copier.yml", config)
    for path, content in {"skill/SKILL.md": skill_text("shop"), **(files or {})}.items():
        write(Path(folder, root, path), content)
    return Path(folder).resolve()


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_pack_gives_what_copier_gives(sample, tmp_path):
    pack, theirs = template(*SAMPLES[sample]), tmp_path / "copied" / Path.cwd().name
    copier.run_copy(str(pack), theirs, defaults=True, quiet=True)
    add(pack)
    assert tree(SHOP) == tree(theirs / "skill")
    cli("pack", "update", "--check")


@pytest.mark.parametrize(
    "use",
    ["now()", "make_secret()", "[1, 2] | random", "9 | ans_random", "_src_path", "_copier_conf.src_path"],
)
def test_what_differs_between_runs_is_refused_by_name(use):
    error = add(template("", {"skill/a.md.jinja": f"{{{{ {use} }}}}"}), code=1).err
    assert "differs between machines" in error
    assert use.split()[-1].removesuffix("()") in error


def test_the_time_stays_that_of_the_first_install(wait):
    add(template("", {"skill/a.md.jinja": "{{ '%Y-%m-%d %H:%M:%S' | strftime }}"}))
    assert read(f"{SHOP}/a.md").startswith(date.today().isoformat())
    wait(3)
    cli("pack", "update", "--check")


def test_an_answer_goes_when_its_question_is_skipped():
    add(template(COURIER, {"skill/a.md.jinja": "{{ courier }}"}), "--data", "courier=Pigeon")
    cli("pack", "update", "-y")
    assert read(f"{SHOP}/a.md") == "Pigeon"
    cli("pack", "update", "-y", "--data", "ships=false")
    assert read(f"{SHOP}/a.md") == "nobody"
    cli("pack", "update", "--check")


def test_a_file_to_skip_is_the_users_while_it_exists():
    files = {f"skill/{name}.cfg": "town\n\n\n900\n" for name in ("edited", "same", "deleted")}
    pack = template("ending: cfg\n_skip_if_exists: ['*.{{ ending }}']\n", files)
    add(pack)
    edit(f"{SHOP}/edited.cfg", "town", "Claybury")
    write(f"{SHOP}/own.cfg", "mine\n")
    Path(SHOP, "deleted.cfg").unlink()
    for path in (*files, "skill/own.cfg"):
        write(pack / path, "town\n\n\n1200\n")
    cli("pack", "update", "-y")
    found = [read(f"{SHOP}/{name}.cfg").split()[-1] for name in ("edited", "same", "deleted", "own")]
    assert found == ["900", "900", "1200", "mine"]
    cli("pack", "update", "--check")


def test_the_authors_messages_are_shown():
    pack = template("n: 2\n_message_after_copy: Hello {{ n }}.\n_message_before_update: Mind the gap.\n")
    assert "Hello 2." in add(pack).out
    write(pack / "skill/a.md", "New.\n")
    assert data("pack", "update", "-y")["review"][0]["messages"] == ["Mind the gap."]


def test_a_template_in_a_subdirectory_is_found_among_others():
    pack = template("_subdirectory: ./t\n_templates_suffix: .in\nn: 1\n", folder="../packs/a", root="t")
    shutil.move(pack / "t/skill/SKILL.md", pack / "t/skill/SKILL.md.in")
    add("../packs")
    assert set(tree(SHOP)) == {"SKILL.md"}
