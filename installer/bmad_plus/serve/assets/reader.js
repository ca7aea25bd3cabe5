// One entry, whole.

function entryLink(entry) {
  const link = element("a", { href: addressOf(entry) }, [...line("span", entry.titleHtml).childNodes]);
  return element("li", {}, link, entry.date && ` · ${dateText(entry.date)}`);
}

function notice(tone, title, items) {
  return items.length > 0 && element("aside", { class: tone }, element("b", {}, title), element("ul", {}, items));
}

// A link to another note leads to it. Any other file is not in this page, and is only named.
function linkToNotes(body, entry) {
  for (const link of body.querySelectorAll("a[data-file]")) {
    const target = linkedEntry(entry, link.dataset.file);
    if (target) link.href = addressOf(target);
    else link.title = link.dataset.file;
  }
}

function linkedEntry(entry, address) {
  const [path, anchor] = address.split("#").map(unescaped);
  const file = path ? linkedFile(entry, path) : fileOf(entry);
  if (!anchor) return entryAt(file);
  if (/^L\d+/.test(anchor)) return entryAt(file, parseInt(anchor.slice(1)));
  // Sites make a heading's anchor in different ways, but all keep its letters. A repeated one gets a number.
  const letters = (text) => fold(text).replace(/[^\p{L}\p{N}]/gu, "");
  const entries = IN_FILE.get(file) ?? [];
  const named = (name) => entries.filter((one) => one.anchors.some((own) => letters(own) === letters(name)));
  const [, repeated = anchor, number] = anchor.match(/(.+)-(\d+)$/) ?? [];
  return named(anchor)[0] ?? named(repeated)[number] ?? (entries.length === 1 ? entries[0] : null);
}

function linkedFile(entry, path) {
  const own = entry.branch ? entry.sourceFile.slice(entry.branch.length + 1) : entry.sourceFile;
  const parts = path.startsWith("/") ? [] : own.split("/").slice(0, -1);
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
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

function backLink() {
  return element("a", { class: "back", href: addressOf(null) }, "← Back to the list");
}

function showMissing(reader, id) {
  const text = `No note in this page has the id \`${unescaped(id)}\`. Its title may have changed since.`;
  reader.replaceChildren(element("div", {}, backLink(), element("p", { class: "empty" }, withCode(text))));
}

function showEntry(reader, entry, words) {
  const body = rendered("div", "markdown", entry.html);
  linkToNotes(body, entry);
  highlighted(body, words);
  const successors = ENTRY_BY_ID.has(entry.replacedBy) ? [ENTRY_BY_ID.get(entry.replacedBy)] : [];
  const facts = [
    ["Kept in", `${fileOf(entry)}:${entry.line}`],
    ["Id", entry.id],
  ];
  const parts = [
    backLink(),
    element("p", { class: "facts" }, entry.date && element("time", {}, dateText(entry.date)), badges(entry)),
    line("h2", entry.titleHtml, words),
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
