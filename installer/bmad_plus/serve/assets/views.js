// The five lists. Each gives a summary, its entries and its rows. Rows are made only as they scroll into sight.

const MOST_SHOWN_UNASKED = 5;
const MILLISECONDS_A_DAY = 24 * 60 * 60 * 1000;

function heading(text, count) {
  return element("h2", {}, element("bdi", {}, text), element("span", {}, count.toLocaleString("en")));
}

function row(entry, className, ...children) {
  const common = { class: `row ${className}`, tabindex: -1 };
  if (!entry) return element("div", common, children);
  return element("a", { ...common, href: addressOf(entry), "data-id": entry.id }, children);
}

function badges(entry) {
  return [
    badge(entry.type, `type ${entry.type}`),
    entry.status && entry.status !== "active" && badge(entry.status, entry.isCurrent ? "" : "retired"),
    entry.guard && badge("guard", "accent"),
    entry.pinned && badge("pinned", "accent"),
    entry.drift.length > 0 && badge("may be out of date", "warning"),
    entry.origin !== "project" && badge(entry.origin),
  ];
}

function entryRow(entry, words, className = "") {
  return row(
    entry,
    `${className} ${entry.type} ${entry.isCurrent ? "" : "retired"}`,
    line("span", entry.titleHtml, words),
    highlighted(element("span", { class: "excerpt", dir: "auto" }, excerpt(entry, words)), words),
    element("span", { class: "facts" }, entry.date && element("time", {}, dateText(entry.date)), badges(entry)),
  );
}

function* underHeadings(groups, rowOf) {
  for (const [title, items] of groups) {
    if (items.length) yield heading(title, items.length);
    for (const item of items) yield rowOf(item);
  }
}

function timeline(entries, words) {
  let groups;
  if (words.length) {
    const isInTitle = (entry) => hasAll(entry.foldedTitle, words);
    groups = [
      ["In the title", entries.filter(isInTitle)],
      ["In the text", entries.filter((entry) => !isInTitle(entry))],
    ];
  } else {
    const isOnTop = (entry) => entry.pinned && entry.isCurrent;
    const dated = entries.filter((entry) => entry.date && !isOnTop(entry));
    const months = [...grouped(dated, (entry) => entry.date.slice(0, "YYYY-MM".length))];
    groups = [
      ["Pinned", entries.filter(isOnTop)],
      ...months.map(([month, own]) => [dateText(`${month}-01`, { month: "long", year: "numeric" }), own]),
      ["Without a date", entries.filter((entry) => !entry.date && !isOnTop(entry))],
    ];
  }
  return {
    count: entries.length,
    summary: counted(entries.length, "entry", "entries"),
    entries,
    rows: underHeadings(groups, (entry) => entryRow(entry, words, "on-line")),
    empty: "No notes yet. `bmad-plus memory add` writes the first.",
  };
}

// Each chain runs from the newest entry back. Two entries may even say that they replace each other.
function chains() {
  const seen = new Set();
  const successors = ENTRIES.filter((entry) => REPLACED.has(entry.id));
  const newestFirst = [...successors.filter((entry) => !ENTRY_BY_ID.has(entry.replacedBy)), ...successors];
  return newestFirst.flatMap((newest) => {
    if (seen.has(newest)) return [];
    const chain = new Set([newest]);
    for (const entry of chain) {
      seen.add(entry);
      for (const older of REPLACED.get(entry.id) ?? []) chain.add(older);
    }
    return [[...chain]];
  });
}

function replacements(entries, words) {
  const wanted = new Set(entries);
  const shown = chains().filter((chain) => chain.some((entry) => wanted.has(entry)));
  const alone = entries.filter(
    (entry) => entry.status === "superseded" && !entry.replacedBy && !REPLACED.has(entry.id),
  );
  function* rows() {
    for (const [newest, ...older] of shown) {
      yield entryRow(newest, words, "newest");
      for (const entry of older) yield entryRow(entry, words, "older");
    }
    yield* underHeadings([["Superseded, but no entry says by what", alone]], (entry) => entryRow(entry, words));
  }
  const count = shown.reduce((sum, chain) => sum + chain.length - 1, alone.length);
  return {
    count,
    summary: `${counted(count, "entry", "entries")} replaced`,
    entries: [...shown.flat(), ...alone],
    rows: rows(),
    empty: "Nothing was replaced yet. `bmad-plus memory add --supersedes` links a new entry to an old one.",
  };
}

// A search that names a path gives the notes on it. With a slash, it can mean nothing else.
function byFile(entries, words, { query, filters }) {
  const allowed = new Set(query ? kept(filters, []) : []);
  const onPath = query ? notesOn(query).filter((entry) => allowed.has(entry)) : [];
  if (onPath.length && /[/\\]/.test(query)) entries = [];
  const sorted = (groups) => [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
  const subjects = sorted(grouped(entries, (entry) => entry.paths));
  const homes = sorted(grouped(entries, fileOf));
  function* rows() {
    yield* underHeadings([["Notes on this path", onPath]], (entry) => entryRow(entry, words));
    for (const [title, groups] of [["Files that notes are about", subjects], ["Files that hold notes", homes]]) {
      if (groups.length) yield heading(title, groups.length);
      for (const [path, own] of groups) {
        yield folded(path, own, words, groups === subjects && own.length <= MOST_SHOWN_UNASKED);
      }
    }
  }
  return {
    count: onPath.length + subjects.length + homes.length,
    summary: onPath.length
      ? `${counted(onPath.length, "note")} on this path`
      : `Notes about ${counted(subjects.length, "file")}, kept in ${counted(homes.length, "file")}`,
    entries: [...onPath, ...entries],
    rows: rows(),
    empty: "No notes yet. `bmad-plus memory add --files` says which files a note is about.",
  };
}

function folded(path, entries, words, isOpen) {
  const name = highlighted(element("code", {}, path), words);
  const summary = element("summary", { class: "row" }, name, element("span", {}, `${entries.length}`));
  const details = element("details", {}, summary);
  function* rows() {
    for (const entry of entries) yield entryRow(entry, words, "brief");
  }
  const unfold = () => details.children.length > 1 || fill(details, rows());
  if (isOpen) unfold();
  details.addEventListener("toggle", unfold);
  return Object.assign(details, { open: isOpen, entries, unfold });
}

function age(date) {
  const days = Math.round((Date.parse(NOTES.day) - Date.parse(date)) / MILLISECONDS_A_DAY);
  return days > 0 ? `open for ${counted(days, "day")}` : "new";
}

function openSteps(_, words) {
  const steps = NOTES.steps.filter((step) => hasAll(fold(`${withoutTags(step.html)} ${step.branch ?? ""}`), words));
  const sectionOf = (step) => {
    if (step.kind === "question") return "Open questions";
    return step.is_here ? "Next steps" : "On other branches";
  };
  const rowOf = (step) => {
    const facts = [step.date && age(step.date), step.branch && badge(step.branch), step.author];
    return row(entryAt(step.file, step.line), "step", line("span", step.html, words), element("span", { class: "facts" }, facts));
  };
  return {
    count: steps.length,
    summary: `${steps.length.toLocaleString("en")} open`,
    entries: steps.map((step) => entryAt(step.file, step.line)),
    rows: underHeadings(grouped(steps, sectionOf), rowOf),
    empty: "Nothing is open. `bmad-plus memory handoff --next` leaves a step for the next session.",
  };
}

function health(_, words) {
  const findings = NOTES.findings.filter((one) => hasAll(fold(`${one.check} ${one.file} ${one.message}`), words));
  const errors = findings.filter((one) => one.severity === "error");
  const advice = findings.filter((one) => one.severity !== "error");
  const rowOf = (finding) =>
    row(
      entryAt(fileOf(finding), finding.line),
      "finding",
      highlighted(element("span", { class: "title" }, withCode(finding.message)), words),
      element("span", { class: "remedy" }, withCode(finding.remedy)),
      element(
        "span",
        { class: "facts" },
        badge(finding.check, finding.severity === "error" ? "error" : "warning"),
        element("code", {}, `${fileOf(finding)}:${finding.line}`),
      ),
    );
  return {
    count: findings.length,
    summary: `${counted(errors.length, "error")}, ${advice.length.toLocaleString("en")} to review`,
    entries: findings.map((finding) => entryAt(fileOf(finding), finding.line)),
    rows: underHeadings([["Errors", errors], ["Advice", advice]], rowOf),
    empty: "The notes are healthy.",
  };
}

const VIEWS = new Map([
  ["timeline", { label: "Timeline", list: timeline, hasFilters: true }],
  ["replaced", { label: "Replaced", list: replacements, hasFilters: true }],
  ["files", { label: "Files", list: byFile, hasFilters: true }],
  ["steps", { label: "Open steps", list: openSteps }],
  ["health", { label: "Health", list: health }],
]);
