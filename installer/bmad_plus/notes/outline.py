"""Decide where a file's entries begin and end. docs/formats.md states the rules."""

import re
from collections.abc import Iterator
from functools import cached_property

from bmad_plus.base.text import key
from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT, Heading, Markdown
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields, items
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, Shape
from bmad_plus.notes.items import Span

_RECORD_NAME = re.compile(r"(?i)(?:adr[-_]?\d+|\d{3,5})[-_](?!\d\d[-_])")
_ASKING = re.compile(r"(?i)(?:what|why|how|ce qu\w*|pourquoi|comment)\b")
_SLOT = r"(?i)[\[<{](?:date|(?:short |decision |lesson |pattern )?(?:title|name)|titre|nom)[\]>}](?!\()"
_LONG_INTRODUCTION = 300


class _Section:
    def __init__(self, markdown: Markdown, heading: Heading | None) -> None:
        self.markdown, self.heading = markdown, heading
        self.start = heading.line if heading else markdown.body_start
        self.end = len(markdown.lines)
        self.children: list[_Section] = []
        self.text = heading.text if heading else ""
        self.date = dates.of_heading(self.text)
        self.title = dates.without_date(self.text, self.date)

    @property
    def own_end(self) -> int:
        return self.children[0].start if self.children else self.end

    @cached_property
    def body(self) -> str:
        return self.markdown.visible(self.start, self.own_end)

    @cached_property
    def has_body(self) -> bool:
        return not fields.says_nothing(self.body)

    @property
    def has_content(self) -> bool:
        return self.has_body or any(child.has_content for child in self.children)

    @property
    def is_field(self) -> bool:
        return vocabulary.label(self.text) in vocabulary.FIELD_LABELS

    @property
    def looks_like_entry(self) -> bool:
        is_marked = NUMBERED.match(self.text) or ARCHIVED.match(self.text)
        return bool((self.date and self.title) or is_marked or fields.known_count(self.body))

    @property
    def is_told_in_parts(self) -> bool:
        """A dated title over subheadings such as "Symptoms" and "What we tried"."""
        if not (self.date and self.title) or vocabulary.names_collection(self.title):
            return False
        parts = [child for child in self.children if not child.stands_alone]
        has_field = any(part.is_field or _ASKING.match(part.text) for part in parts)
        return has_field and not any(part.looks_like_entry for part in parts)

    @property
    def stands_alone(self) -> bool:
        """Whether it is an entry of its own even below or after another one."""
        if self.date or ARCHIVED.match(self.text):
            return True
        if vocabulary.is_generic(self.text) and items.is_dated(self.body.lstrip()):
            return True
        return (
            fields.facts(self.body).status is not None
            if self.is_field
            else fields.known_count(self.body) >= 2
        )


def _tree(markdown: Markdown) -> _Section:
    root = _Section(markdown, None)
    open_sections = [root]
    for heading in markdown.headings:
        while (last := open_sections[-1].heading) and last.level >= heading.level:
            open_sections.pop().end = heading.line
        section = _Section(markdown, heading)
        open_sections[-1].children.append(section)
        open_sections.append(section)
    return root


class Outline:
    def __init__(self, markdown: Markdown, note_type: str, stem: str) -> None:
        self._markdown, self._type, self._stem = markdown, note_type, stem
        self._root = _tree(markdown)
        tops = self._root.children
        is_titled = [top.heading and top.heading.level == 1 for top in tops]
        self._title = tops[0] if is_titled[:1] == [True] and sum(map(bool, is_titled)) == 1 else None
        self._has_archive = any("[archiv" in line[:16].lower() for line in markdown.lines)
        self.samples: list[range] = []  # the lines of a template's own examples

    def spans(self) -> list[Span]:
        if self._type == "session":
            sessions = [] if dates.find(self._stem) else list(self._dated(self._title or self._root))
            return sessions if len(sessions) > 1 else self._whole_file()
        if self._is_one_note():
            return self._whole_file()
        spans = sorted(self._container(self._root, None), key=lambda span: span.start)
        if any(span.shape != Shape.SECTION for span in spans) and self._markdown.headings:
            sections = [
                dates.without_date(s.heading.text, dates.find(s.heading.text)) for s in spans if s.heading
            ]
            titles = {key(title) for title in sections} | {
                key(NUMBERED.sub("", t, count=1)) for t in sections
            }
            spans = [
                s for s in spans if s.heading or not items.repeats_heading(self._markdown, s, titles - {""})
            ]
        return spans

    def _whole_file(self) -> list[Span]:
        if not self._root.has_content and not (self._type == "session" and self._markdown.headings):
            return []
        return [Span(0, self._root.end, Shape.FILE, self._title.heading if self._title else None)]

    def _dated(self, section: _Section) -> Iterator[Span]:
        """The sessions of a journal that holds many."""
        for child in section.children:
            if child.date:
                yield self._span(child, child.end, None)
            else:
                yield from self._dated(child)

    def _is_one_note(self) -> bool:
        top = self._title or self._root
        name = self._title.text if self._title else self._stem
        if not top.children and (self._type == "context" or "name" in self._markdown.front):
            return True
        if self._type == "context" or (
            vocabulary.names_collection(name) and not _RECORD_NAME.match(self._stem)
        ):
            return False
        if top.children:
            is_record = self._title and (_RECORD_NAME.match(self._stem) or self._has_field_headings(top))
            is_note = is_record or {"name", "description"} <= self._markdown.front.keys()
            return bool(is_note) and not any(child.date and not child.is_field for child in top.children)
        if _RECORD_NAME.match(self._stem):
            return True
        found = items.find(self._markdown, top.start, top.end, None)
        listed = sum(len(self._markdown.visible(span.start, span.end)) for span in found)
        return len(found) < 2 or listed < 0.6 * len(top.body)

    def _has_field_headings(self, section: _Section) -> bool:
        parts = [child for child in section.children if child.has_content and not child.stands_alone]
        names = [vocabulary.label(child.text) for child in parts if child.is_field]
        is_collection = vocabulary.names_collection(section.text) and not section.date
        return not is_collection and len(names) * 2 >= len(parts) and 0 < len(names) == len(set(names))

    def _container(self, section: _Section, group_date: str | None) -> Iterator[Span]:
        if section.date and section is not self._title:
            group_date = section.date.iso
        if self._type != "context":
            yield from self._listed(section, group_date)
        yield from self._siblings(section.children, group_date)

    def _listed(self, section: _Section, group_date: str | None) -> list[Span]:
        """The items in a container's own text, unless they are instructions that precede its entries."""
        found = items.find(self._markdown, section.start, section.own_end, group_date)
        if section is self._root and not self._title and self._type != "other":
            # With no title there is no introduction either, so plain paragraphs are entries.
            end = found[0].start if found else section.own_end
            plain = items.paragraphs(self._markdown, section.start, end)
            if len(plain) > 1 and all(
                self._markdown.lines[span.end - 1].rstrip().endswith(".") for span in plain
            ):
                return [*plain, *found]
        if found and section.children and not items.is_dated(self._markdown.lines[found[0].start]):
            introduction = self._markdown.visible(section.start, found[0].start).rstrip().rstrip("*")
            if introduction.endswith((":", "：")):
                return []
        return found

    def _siblings(self, sections: list[_Section], group_date: str | None) -> Iterator[Span]:
        position = 0
        while position < len(sections):
            run = self._run(sections, position)
            position += len(run)
            if len(run) > 1:
                yield from self._entry(run[0], run[-1], group_date)
            else:
                yield from self._section(run[0], group_date)

    def _run(self, sections: list[_Section], position: int) -> list[_Section]:
        """A heading and the field headings that follow it at the same level, which make one entry."""
        run = [sections[position]]
        seen = {vocabulary.label(run[0].text)} if run[0].is_field else set()
        for following in sections[position + 1 : position + 12]:
            name = vocabulary.label(following.text)
            if following.date or not following.is_field or name in seen or following.stands_alone:
                break
            seen.add(name)
            run.append(following)
        leads = len(run) > 1 and self._type != "context" and (run[0].is_field or run[0].looks_like_entry)
        return run if leads and not run[0].children else run[:1]

    def _section(self, section: _Section, group_date: str | None) -> Iterator[Span]:
        if not (section.date and section.title and not section.children and section is not self._title):
            if (
                vocabulary.label(section.text) in vocabulary.SAMPLE_HEADINGS
                and not fields.facts(section.body).date
            ):
                yield from self._sample(section, group_date)
                return
            if vocabulary.label(section.text) in vocabulary.NAVIGATION_HEADINGS:
                yield from self._siblings(section.children, group_date)
                return
            if self._holds_entries(section):
                yield from self._container(section, group_date)
                return
        yield from self._entry(section, section, group_date)

    def _sample(self, section: _Section, group_date: str | None) -> Iterator[Span]:
        """A template's "Format" section. People add their real entries below it."""
        code = [n for n in range(section.start, section.own_end) if self._markdown.kinds[n] == CODE]
        end = code[-1] + 1 if code else section.own_end
        is_template = not section.has_body or re.search(r"(?im)yyyy|aaaa|^#{2,}", section.body)
        if not is_template:
            yield from self._entry(section, section, group_date)
            return
        self.samples.append(range(section.start, end))
        yield from items.find(self._markdown, end, section.own_end, group_date)
        yield from self._siblings(section.children, group_date)

    def _holds_entries(self, section: _Section) -> bool:
        if section is self._title:
            return self._type == "context" or not self._has_field_headings(section)
        if self._type == "context":
            return bool(section.children) and not section.has_body
        if section.children:
            if section.is_told_in_parts:
                return False
            is_entry = section.has_body and (
                section.looks_like_entry or len(section.body) > _LONG_INTRODUCTION
            )
            return not self._has_field_headings(section) and (
                not is_entry or (vocabulary.names_collection(section.text) and not section.looks_like_entry)
            )
        return self._is_list(section)

    def _is_list(self, section: _Section) -> bool:
        if ARCHIVED.match(section.text) or (not section.date and NUMBERED.match(section.text)):
            return False
        is_group = not section.title or vocabulary.names_collection(section.text)
        if not is_group and not dates.YEAR.search(section.body):
            return False
        found = items.find(self._markdown, section.start, section.end, None)
        if not found or fields.known_count(self._markdown.visible(section.start, found[0].start)):
            return False
        lines = [self._markdown.lines[span.start] for span in found]
        dated = sum(
            items.is_dated(line.lstrip("| ") if s.shape == Shape.ROW else line)
            for s, line in zip(found, lines, strict=True)
        )
        if dated > 1 and dated * 2 > len(found):
            return True
        return is_group and not fields.known_count(section.body)

    def _entry(self, first: _Section, last: _Section, group_date: str | None) -> Iterator[Span]:
        """One entry, down to the first subsection that is an entry of its own."""
        cut = next((n for n, child in enumerate(last.children) if child.stands_alone), len(last.children))
        end = last.children[cut].start if cut < len(last.children) else last.end
        entry_end = self._first_stray_item(first.start, end)
        body = first.body if entry_end == first.own_end else self._markdown.visible(first.start, entry_end)
        is_stub = "YYYY" in first.text.upper() or first.title.rstrip().endswith(("]", ">", "}"))
        is_unfilled = is_stub and fields.says_nothing(first.title) and bool(body.strip())
        if is_stub and not first.date and fields.says_nothing(first.text) and re.search(_SLOT, first.text):
            self.samples.append(range(first.start, entry_end))
        elif (first.date and first.title and not is_unfilled) or not fields.says_nothing(body):
            yield self._span(first, entry_end, group_date)
        elif is_stub:
            self.samples.append(range(first.start, entry_end))
        if entry_end < end:
            yield from items.find(self._markdown, entry_end, end, None)
        yield from self._siblings(last.children[cut:], group_date)

    def _first_stray_item(self, start: int, end: int) -> int:
        """An archived bullet moves to the end of its file, where it must not join the last entry.

        Nor does a dated bullet that follows a rule.
        """
        lines, kinds, previous = self._markdown.lines, self._markdown.kinds, HEADING
        for number in range(start, end) if self._has_archive or RULE in kinds[start:end] else ():
            line = lines[number]
            is_set_apart = previous == RULE and items.BULLET.match(line) and items.is_dated(line)
            if kinds[number] == TEXT and (is_set_apart or items.is_archived(line)):
                return number
            previous = previous if kinds[number] == BLANK else kinds[number]
        return end

    def _span(self, section: _Section, end: int, group_date: str | None) -> Span:
        while self._markdown.kinds[end - 1] not in (TEXT, CODE, HEADING):
            end -= 1
        return Span(section.start, end, Shape.SECTION, section.heading, group_date)
