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
const IN_FILE = grouped(NOTES.entries.toSorted((a, b) => a.line - b.line), fileOf);

function fileOf({ level, sourceFile, file }) {
  return (level === "brain" ? "brain:" : "") + (sourceFile ?? file);
}

// The entry that holds a line of a file, or else the file's first.
function entryAt(file, line = 0) {
  const entries = IN_FILE.get(file) ?? [];
  return entries.findLast((entry) => entry.line <= line) ?? entries[0];
}

// A search's words and phrases, without the punctuation of a sentence around them.
function wordsOf(query) {
  const found = [...fold(query).matchAll(/"([^"]+)"|[^\s"]+/g)].map((word) => word[1] ?? word[0]);
  const bare = found.map((word) => word.replace(/\s+/g, " ").replace(/^[ (¿¡']+|[ ?!.,;:)'？！。]+$/g, ""));
  return bare.some(Boolean) ? bare.filter(Boolean) : found;
}

function hasAll(text, words) {
  return words.every((word) => text.includes(word));
}

// An entry is found both as it is shown and as it is written.
function searchable(entry) {
  const { id, date, source, branch, paths, text, html, titleHtml } = entry;
  entry.foldedTitle ??= fold(withoutTags(titleHtml));
  entry.folded ??= fold([id, date, source, branch, ...paths, text, withoutTags(`${titleHtml} ${html}`)].join(" "))
    .replace(/\s+/g, " ");
  return entry.folded;
}

// What `memory about` lists for a path, in its order. The tool has worked out what each note's paths cover.
function notesOn(typed) {
  const asked = typed.normalize("NFC").replaceAll("\\", "/").replace(/^(\.\/)+(?=.)|\/+$/g, "");
  const around = asked.split("/").map((_, depth, names) => `${names.slice(0, depth + 1).join("/")}/`);
  const closeness = ({ path, start, patterns, depth }) => {
    if (path === asked) return [0, 0];
    if (asked === "." || `${start}/`.startsWith(`${asked}/`)) return [1, 0];
    const fits = (place) => place === `${path}/` || patterns.some((one) => new RegExp(one, "s").test(place));
    return around.some(fits) && [2, -depth];
  };
  const found = NOTES.subjects.map((subject) => [closeness(subject), subject.id]).filter(([fit]) => fit);
  found.sort(([a], [b]) => a[0] - b[0] || a[1] - b[1]);
  return [...new Set(found.map(([, id]) => ENTRY_BY_ID.get(id)))].filter(Boolean);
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
