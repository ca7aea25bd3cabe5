// The notes, and which of them a search and the filters keep.

const NOTES = JSON.parse(byId("notes").textContent);
const NO_STATUS = "no status";
const IN_FORCE = "in force";
const EXCERPT_LEAD = 40;
const EXCERPT_LENGTH = 220;

// Newest first. Within a day, what stands lower in a file was written later.
const ENTRIES = NOTES.entries.toReversed().sort((a, b) => (b.date ?? "").localeCompare(a.date ?? ""));
const ENTRY_BY_ID = new Map(ENTRIES.map((entry) => [entry.id, entry]));
const REPLACED = grouped(ENTRIES, (entry) => entry.replacedBy ?? []);
const IN_FILE = grouped(NOTES.entries, fileOf);

function fileOf({ level, sourceFile, file }) {
  return (level === "brain" ? "brain:" : "") + (sourceFile ?? file);
}

// The entry that holds a line of a file, or else the file's first.
function entryAt(file, line = 0) {
  const entries = IN_FILE.get(file) ?? [];
  return entries.findLast((entry) => entry.line <= line) ?? entries[0];
}

function wordsOf(query) {
  const found = fold(query).matchAll(/"([^"]+)"|[^\s"]+/g);
  return [...found].map((word) => word[1] ?? word[0]);
}

function hasAll(text, words) {
  return words.every((word) => text.includes(word));
}

function searchable(entry) {
  entry.foldedTitle ??= fold(entry.title);
  const { id, date, source, paths, text } = entry;
  entry.folded ??= fold([id, date, source, ...paths, text].join(" ")).replace(/\s+/g, " ");
  return entry.folded;
}

// The values by which each filter knows an entry.
const FACETS = {
  type: (entry) => [entry.type],
  status: (entry) => [entry.status ?? NO_STATUS, ...(entry.isCurrent ? [IN_FORCE] : [])],
  origin: (entry) => [entry.origin],
};

function kept(filters, words) {
  const chosen = Object.entries(filters).filter(([, value]) => value);
  return ENTRIES.filter(
    (entry) =>
      chosen.every(([name, value]) => FACETS[name](entry).includes(value)) &&
      (!words.length || hasAll(searchable(entry), words)),
  );
}

// The start of the entry's text, or the part around the first word that was searched for.
function excerpt(entry, words) {
  const punctuated = entry.html.replace(/<\/h\d>/g, ":$&").replace(/(?<![.:>])(?=<\/li>|<\/p>|<br>)/g, " ·");
  const template = rendered("template", "", punctuated);
  const text = template.content.textContent.replace(/\s+/g, " ").replace(/ · ?$/, "").trim();
  const folded = words.length ? foldInPlace(text) : "";
  const place = words.map((word) => folded.indexOf(word)).find((found) => found >= 0) ?? 0;
  if (place <= EXCERPT_LEAD) return text.slice(0, EXCERPT_LENGTH);
  const start = Math.min(text.indexOf(" ", place - EXCERPT_LEAD) + 1 || place, place);
  return `…${text.slice(start, start + EXCERPT_LENGTH)}`;
}
