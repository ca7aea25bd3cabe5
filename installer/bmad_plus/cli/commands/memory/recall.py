"""`memory recall`."""

import re
from typing import Any

import click

from bmad_plus.base.text import fold, shorten
from bmad_plus.brain import detect
from bmad_plus.catalogue.catalogue import Filters
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import all_option, since_option, type_option
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import say_drift, say_facts
from bmad_plus.memory import lookup, replies
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import TYPES, Status
from bmad_plus.search.recall import Answer, Result

_WITH_MEANING: dict[str | None, bool] = {"lexical": False, "hybrid": True}


class _Query(options.Example):
    """A command whose question may hold words such as `--force` or `-rf`, unless they are its own flags."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        flags: list[str] = []
        words: list[str] = []
        for argument in (rest := iter(args)):
            option = known.get(argument.partition("=")[0])
            if argument == "--":
                words += rest
            elif option is None:
                words.append(argument)
            elif option.is_flag or "=" in argument:
                flags.append(argument)
            elif (value := next(rest, None)) is None:
                ctx.fail(f"Option '{argument}' requires an argument.")
            else:
                flags += [argument, value]
        return super().parse_args(ctx, [*flags, "--", *words])


@options.command('bmad-plus memory recall "what did we decide about authentication?"', cls=_Query)
@click.argument("query", nargs=-1, required=True, type=options.text)
@click.option(
    "--limit", type=click.IntRange(min=1), default=8, metavar="N", help="The most results. Default: 8."
)
@type_option(TYPES, "Only this type.")
@since_option
@click.option(
    "--scope",
    type=click.Choice(["all", "project", "brain", "portfolio"]),
    default="all",
    help="Default: all. `portfolio` means all.",
)
@click.option("--portfolio", metavar="DIR", type=click.Path(), help="Search this folder as the brain.")
@all_option
@click.option(
    "--ranking",
    type=click.Choice(["lexical", "hybrid", "evidence"]),
    help="`lexical` goes by words, and `hybrid` by meaning too. `evidence` favours notes that have a "
    "receipt, and labels each result. Default: hybrid after `memory embed`, otherwise lexical.",
)
@click.option(
    "--context-scope", multiple=True, metavar="PATHS", help="Count only evidence about these paths."
)
def recall(
    console: Console,
    query: tuple[str, ...],
    limit: int,
    kind: str | None,
    scope: str,
    portfolio: str | None,
    ranking: str | None,
    context_scope: tuple[str, ...],
    **given: Any,
) -> None:
    """Search the notes, the journal and the brain with a question."""
    workspace, question = console.project(), " ".join(query)
    filters = Filters(kind, level=scope if scope in ("project", "brain") else None, **given)
    evidence = options.comma_list(context_scope) if ranking == "evidence" else None
    with Memory(workspace, detect.named(workspace, portfolio) if portfolio else None) as memory:
        answer = lookup.recall(memory, question, limit, filters, evidence, _WITH_MEANING.get(ranking))
    reply = {"query": question, "scope": scope} | replies.answer(answer)
    console.data(reply if evidence is None else reply | {"ranking": "evidence"})
    _say_what_is_missing(console, answer)
    for number, result in enumerate(answer.results, 1):
        _show(console, number, result)
    if answer.results and evidence is not None:
        from bmad_plus.evidence.receipts import CAVEAT  # loads the note reader

        console.say(CAVEAT, "dim")


def _say_what_is_missing(console: Console, answer: Answer) -> None:
    """Name the words that no note has. This comes before the results, which may be about something else."""
    unknown = [word for word in answer.unmatched if fold(word) not in answer.corrections]
    if unknown and answer.has_notes:
        quoted = ", ".join(f"'{shorten(word, 40)}'" for word in unknown)
        caution = " The results may be about something else." if answer.results else ""
        console.say(f"No note has {quoted}.{caution}", "yellow")
    if remark := replies.remark(answer):
        console.say(remark)
    if answer.results and (unknown or remark):
        console.say()


def _show(console: Console, number: int, result: Result) -> None:
    entry = result.entry
    successor = f" by {entry.replaced_by}" if entry.status == Status.SUPERSEDED and entry.replaced_by else ""
    label = f" [{entry.status}{successor}]" if entry.status else ""
    heading = re.sub(r"^(\d+)\. ", r"#\1 ", shorten(entry.ref, 120))  # or an ADR would read "1. 3. Title"
    console.parts((f"{number}. {heading}", "bold"), (label, "green" if entry.is_current else "yellow"))
    facts = (
        console.path(entry.place),
        entry.level,
        entry.type,
        entry.date,
        f"id {entry.id}",
        result.evidence,
    )
    say_facts(console, "   ", *facts, "matched by meaning alone" if result.is_by_meaning_alone else None)
    console.say(f"   {result.excerpt}")
    say_drift(console, entry, "   ")
    console.say()
