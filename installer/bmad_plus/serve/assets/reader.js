// One entry, whole.

function entryLink(entry) {
  const link = element("a", { href: addressOf(entry) }, withCode(entry.title));
  return element("li", {}, link, entry.date && ` · ${dateText(entry.date)}`);
}

function notice(tone, title, items) {
  return items.length > 0 && element("aside", { class: tone }, element("b", {}, title), element("ul", {}, items));
}

// A link to another note leads to it. Any other file is not in this page, and is only named.
function linkToNotes(body, entry) {
  for (const link of body.querySelectorAll("a[data-file]")) {
    const target = entryAt(linkedFile(entry, link.dataset.file));
    if (target) link.href = addressOf(target);
    else link.title = link.dataset.file;
  }
}

function linkedFile(entry, address) {
  const parts = entry.sourceFile.split("/").slice(0, -1);
  for (const part of address.split("#")[0].split("/")) {
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(unescaped(part));
  }
  return fileOf({ level: entry.level, file: parts.join("/") });
}

function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function showEntry(reader, entry, words) {
  const body = rendered("div", "markdown", entry.html);
  linkToNotes(body, entry);
  highlightWithin(body, words);
  const successors = ENTRY_BY_ID.has(entry.replacedBy) ? [ENTRY_BY_ID.get(entry.replacedBy)] : [];
  const facts = [
    ["Kept in", `${fileOf(entry)}:${entry.line}`],
    ["Id", entry.id],
  ];
  const parts = [
    element("a", { class: "back", href: addressOf(null) }, "← Back to the list"),
    element("p", { class: "facts" }, entry.date && element("time", {}, dateText(entry.date)), badges(entry)),
    element("h2", { dir: "auto" }, withCode(entry.title, words)),
    notice("warning", "Replaced by", successors.map(entryLink)),
    notice("warning", "It may be out of date", entry.drift.map((reason) => element("li", {}, withCode(reason)))),
    body,
    notice("", "It replaces", (REPLACED.get(entry.id) ?? []).map(entryLink)),
    element(
      "dl",
      {},
      facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, element("code", {}, value))]),
    ),
    element("details", {}, element("summary", {}, "As it is written"), element("pre", {}, entry.text)),
  ];
  reader.replaceChildren(element("div", {}, parts));
  reader.scrollTop = 0;
}
