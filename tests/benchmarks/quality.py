"""Score recall on a question set. docs/performance.md describes the set's format."""

import contextlib
import io
import json


def memory(project, action, *arguments):
    from bmad_plus.cli.app import run

    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = run(["memory", action, "-d", str(project), "--json", *arguments])
    if code:
        raise SystemExit(output.getvalue())
    return json.loads(output.getvalue())


def ask(project, question):
    return memory(project, "recall", "--limit", "10", "--", question)["results"]


def is_hit(result, question):
    name = f"{result['source']} {result['ref']}"
    return (
        any(gold in name for gold in question.get("gold", []))
        or question.get("expect", "\0") in result["text"]
    )


def score(path, scratch, embed_options=None):
    """By words alone, unless there are options for `memory embed`."""
    ranks = []
    for number, store in enumerate(json.loads(path.read_text(encoding="utf-8"))):
        project = scratch / f"{path.stem}-{number}"
        for name, text in store["files"].items():
            note = project / ".agents/memory" / name
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(text, encoding="utf-8")
        if embed_options is not None:
            memory(project, "embed", "-y", *embed_options)
        for question in store["questions"]:
            hits = [
                rank for rank, result in enumerate(ask(project, question["q"]), 1) if is_hit(result, question)
            ]
            ranks.append(hits[0] if hits else None)
    shares = (
        f"any@{n} {100 * sum(rank is not None and rank <= n for rank in ranks) / len(ranks):.1f}"
        for n in (1, 3, 5, 10)
    )
    return f"{path.name}: {len(ranks)} questions, {', '.join(shares)}"
