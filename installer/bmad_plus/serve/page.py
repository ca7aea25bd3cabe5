"""Build the page of `memory browse`: the notes, the styles and the scripts in one HTML file.

Whatever a note holds stays text: no tag, script or image comes from it.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from importlib import resources

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import composed, fenced, json_text, one_line, printable
from bmad_plus.formats import frontmatter
from bmad_plus.formats.markdown import COMMENT, row_as_fields, scan
from bmad_plus.memory import browse, replies
from bmad_plus.memory.browse import Overview
from bmad_plus.notes import fields, references
from bmad_plus.notes.entry import Entry, NoteType, Shape

# Some Markdown takes time that grows with the square of its length.
_LONGEST_RENDERED = 100_000
_TITLE = regex(r"\A\s*(?:#{1,6}[ \t].*|.+\n(?:=+|-+)[ \t]*$)", re.MULTILINE)
_ANCHOR = regex(r'(?m)^#{1,6}[ \t](.*)|(?:<a (?:id|name)="|\{#)([\w.:-]+)')
_NOT_SHOWN_OF_A_HEADING = regex(r"\]\([^()]*\)|<[^<>]*>|\{#[^{}]*\}")
_WEB_ADDRESS = regex(r"(?i)https?://|mailto:")
_TOP_HEADING = 3  # the page's own are above it
_LOWEST_HEADING = 6
_HEADING_TOKENS, _LABEL_TOKENS = 3, 6
_STYLES = ("frame.css", "content.css")
_SCRIPTS = ("elements.js", "notes.js", "views.js", "reader.js", "app.js")


def compose(overview: Overview, progress: Callable[[str, int, int], None]) -> str:
    style = "\n".join(map(_asset, _STYLES))
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    values = {
        "project": escape(one_line(overview.project)),
        # The browser itself then refuses any other script, and any request.
        "policy": f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        "style": style,
        "script": script,
        "notes": _inert(json_text(_notes(overview, progress))),
    }
    return browse.OPENING + re.sub(r"\{\{(\w+)\}\}", lambda name: values[name[1]], _asset("page.html"))


class Markup:
    """Renders the Markdown of notes as HTML."""

    def __init__(self) -> None:
        self._parser = MarkdownIt("js-default", {"linkify": True, "tasklists": True})  # with no raw HTML
        if linkify := self._parser.linkify:
            linkify.set({"fuzzy_link": False}).add("//", None)  # or `setup.py` would be a site
        self._parser.inline.ruler.before("autolink", "comment", _skip_comment)
        for name, rule in (("link_open", _link_open), ("image", _image), ("softbreak", _softbreak)):
            self._parser.add_render_rule(name, rule)

    def of_entry(self, entry: Entry) -> str:
        """Render an entry without its title, which the page shows by itself."""
        text = printable(entry.text)
        if entry.shape == Shape.ROW:
            text = row_as_fields(text, entry.columns)
        elif entry.shape != Shape.ITEM:
            text = _TITLE.sub("", frontmatter.split(text)[1], count=1)
        if len(text) > _LONGEST_RENDERED:
            text = fenced(text, "")
        tokens = self._parser.parse(_without_comments(text))
        if entry.type == NoteType.SESSION:
            tokens = _without_empty_sections(tokens)
        _fit_into_the_page(tokens)
        return str(self._parser.renderer.render(tokens, self._parser.options, {}))

    def of_line(self, text: str) -> str:
        return str(self._parser.renderInline(printable(text[:_LONGEST_RENDERED])))


def _notes(overview: Overview, progress: Callable[[str, int, int], None]) -> replies.Json:
    markup, entries = Markup(), []
    for done, entry in enumerate(overview.entries):
        progress("Writing the page", done, len(overview.entries))
        entries.append(
            replies.entry(entry)
            | {
                "title": one_line(entry.title or entry.ref),
                "titleHtml": markup.of_line(one_line(entry.title or entry.ref)),
                "anchors": [entry.title, *_anchors(entry)],
                "origin": overview.origins[entry.level, entry.source_file],
                "isCurrent": entry.is_current,
                "replacedBy": entry.replaced_by,
                "html": markup.of_entry(entry),
            }
        )
    return {
        "day": overview.day,
        "entries": entries,
        "subjects": list(_subjects(overview)),
        "steps": [step._asdict() | {"html": markup.of_line(step.text)} for step in overview.steps],
        "findings": [finding._asdict() for finding in overview.findings],
    }


def _anchors(entry: Entry) -> list[str]:
    """Return the names by which a link may lead into an entry: its headings, and the ids written in it."""
    found = [entry.ref, *(heading or name for heading, name in _ANCHOR.findall(entry.text))]
    return list(dict.fromkeys(_NOT_SHOWN_OF_A_HEADING.sub("", name) for name in found))


def _subjects(overview: Overview) -> Iterator[replies.Json]:
    """Yield each path of the notes that `memory about` lists, with all that the page needs to match it."""
    for is_listed in (True, False):  # a guessed path comes second
        for entry in overview.about_code:
            for path in (one for one in entry.code.paths if (one in entry.code.listed_paths) == is_listed):
                patterns = references.glob_patterns(path := composed(path))
                yield {
                    "id": entry.id,
                    "path": path,
                    "start": references.fixed_start(path),
                    "depth": references.depth_of(path),
                    "patterns": [one.replace("(?s:", "(?:").replace(r"\Z", "$") for one in patterns],
                }


def _inert(data: str) -> str:
    """Escape JSON so that it can neither end the element that holds it nor open a comment there."""
    return re.sub(r"(?i)<(?=!|/?script)", r"\\u003c", data)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _link_open(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    return _link(str(tokens[index].attrs["href"]))


def _image(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Render an image as a link, since loading it would tell its host that the note was read."""
    token = tokens[index]
    label = escape(f"Image: {token.content}" if token.content else "Image")
    return f"{_link(str(token.attrs['src']))}{label}</a>"


def _softbreak(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Render a line break: wrapped prose flows, but each field keeps its own line."""
    following = "".join(token.markup + token.content for token in tokens[index + 1 : index + _LABEL_TOKENS])
    return "<br>\n" if fields.opens_field(following) else "\n"


def _skip_comment(state: StateInline, _is_silent: bool) -> bool:
    """Pass over a comment within a line. As a rule of the parser, this leaves one in code alone."""
    if not state.src.startswith("<!--", state.pos):
        return False
    if (end := state.src.find("-->", state.pos, state.posMax)) >= 0:
        state.pos = end + len("-->")
    return end >= 0


def _link(address: str) -> str:
    if _WEB_ADDRESS.match(address):
        return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">'
    return f'<a data-file="{escape(address)}">'  # the page links it if it names a note


def _without_comments(text: str) -> str:
    """Drop the comments on lines of their own, such as a template's hints. The page has the raw text too."""
    if "<!--" not in text:
        return text
    markdown = scan(text)
    return "".join(line for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind != COMMENT)


def _without_empty_sections(tokens: list[Token]) -> list[Token]:
    """Drop a handoff's empty sections. It has all those of its template, filled in or not."""
    kept: list[Token] = []
    for token in reversed(tokens):
        kept.append(token)
        if token.type == "heading_open":
            following = kept[-_HEADING_TOKENS - 1 : -_HEADING_TOKENS]
            if all(one.type == "heading_open" and one.tag <= token.tag for one in following):
                del kept[-_HEADING_TOKENS:]
    return kept[::-1]


def _fit_into_the_page(tokens: list[Token]) -> None:
    """Put a note's headings below the page's own, and turn the alignment of cells into classes."""
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    top = min((int(heading.tag[1]) for heading in headings), default=0)
    for heading in headings:
        heading.tag = f"h{min(int(heading.tag[1]) - top + _TOP_HEADING, _LOWEST_HEADING)}"
    for token in tokens:
        if style := token.attrs.pop("style", None):  # the page's policy allows no inline style
            token.attrs["class"] = str(style).removeprefix("text-align:")
