// What is shown follows from the address (the view and the entry), the search and the filters.
// The browser's history keeps the last two with each address, so that Back returns to the same list.

const ROWS_AT_ONCE = 60;
const FILTER_LABELS = { type: "All types", status: "Any status", origin: "All sources" };
const CONTROLS = ["search", ...Object.keys(FILTER_LABELS)];
const [search, list, reader] = ["search", "list", "reader"].map(byId);
const isNarrow = matchMedia("(max-width: 760px)");
const isDarkByDefault = matchMedia("(prefers-color-scheme: dark)");
let view = null;
let currentRow = null;
let listed = new Set(); // the entries that the list has a row for, drawn or not
let isNarrowing = false; // whether the last step was a change of the search or a filter

function addressOf(entry) {
  return entry ? `#${view}/${entry.id}` : `#${view}`;
}

// Adds some rows, and a button that adds the next ones when it comes into sight.
const sightings = new IntersectionObserver(
  (changes) => changes.filter((change) => change.isIntersecting).forEach((change) => change.target.click()),
  { root: list, rootMargin: "400px" },
);

function fill(container, rows) {
  for (let made = 0; made < ROWS_AT_ONCE; made += 1) {
    const next = rows.next();
    if (next.done) return;
    container.append(next.value);
  }
  const more = element("button", { type: "button", class: "more" }, "Show more");
  more.addEventListener("click", () => {
    sightings.unobserve(more);
    more.remove();
    fill(container, rows);
  });
  container.append(more);
  sightings.observe(more);
}

// Each choice counts what it would show, given the search and the other filters.
function countChoices(filters, words) {
  for (const [name, valuesOf] of Object.entries(FACETS)) {
    const groups = grouped(kept({ ...filters, [name]: "" }, words), valuesOf);
    for (const option of [...byId(name).options].slice(1)) {
      option.text = `${option.value} (${groups.get(option.value)?.length ?? 0})`;
    }
  }
}

function showList() {
  const words = wordsOf(search.value);
  const filters = Object.fromEntries(Object.keys(FILTER_LABELS).map((name) => [name, byId(name).value]));
  const entries = kept(filters, words);
  const asked = { query: search.value.trim(), filters };
  const lists = new Map([...VIEWS].map(([name, one]) => [name, one.list(entries, words, asked)]));
  for (const tab of byId("views").children) {
    tab.lastChild.textContent = lists.get(tab.dataset.view).count.toLocaleString("en");
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  const shown = lists.get(view);
  const hasFilters = Boolean(VIEWS.get(view).hasFilters);
  const isNarrowed = words.length > 0 || (hasFilters && Object.values(filters).some(Boolean));
  listed = new Set(shown.entries);
  countChoices(filters, words);
  byId("filters").hidden = !hasFilters;
  byId("clear").hidden = !isNarrowed;
  byId("count").textContent = shown.summary;
  sightings.disconnect();
  list.replaceChildren();
  list.scrollTop = 0;
  fill(list, shown.rows);
  if (!shown.count) {
    list.append(element("p", { class: "empty" }, withCode(isNarrowed ? "Nothing matches." : shown.empty)));
  }
}

function visibleRows() {
  return [...list.querySelectorAll(".row:not(details:not([open]) > a)")];
}

// Draws and unfolds the list as far as the entry's row.
function rowOf(entry) {
  const drawn = (within) => visibleRows().find((one) => one.dataset.id === entry.id && within.contains(one));
  let within = list;
  while (!drawn(within)) {
    const group = [...within.querySelectorAll("details")].find((one) => one.entries.includes(entry));
    const more = within.querySelector(":scope > .more");
    if (group) (within = Object.assign(group, { open: true })).unfold();
    else if (more) more.click();
    else break;
  }
  return drawn(within);
}

// On a wide screen the first entry is shown until one is chosen, and the address then names it.
function showReader() {
  const first = !isNarrow.matches && visibleRows().find((one) => one.dataset.id)?.dataset.id;
  const id = addressed().id || first;
  const entry = ENTRY_BY_ID.get(id);
  history.replaceState(controls(), "", addressOf(id && { id }));
  const isFocused = entry && document.activeElement.dataset.id === id;
  markAsCurrent(isFocused ? document.activeElement : entry && rowOf(entry));
  currentRow?.scrollIntoView({ block: "nearest" });
  document.body.classList.toggle("is-reading", Boolean(id));
  if (entry) showEntry(reader, entry, wordsOf(search.value));
  else if (id) showMissing(reader, id);
  else reader.replaceChildren();
}

// Only that row is a stop for the Tab key, which would otherwise never get past the list.
function markAsCurrent(chosen) {
  if (currentRow) Object.assign(currentRow, { ariaCurrent: null, tabIndex: -1 });
  currentRow = chosen;
  if (currentRow) Object.assign(currentRow, { ariaCurrent: "true", tabIndex: 0 });
}

function addressed() {
  const [name, id] = location.hash.slice(1).split("/");
  return VIEWS.has(name) ? { name, id } : { name: "timeline", id: id ?? name };
}

function controls() {
  return CONTROLS.map((name) => byId(name).value);
}

function setControls(values) {
  CONTROLS.forEach((name, position) => (byId(name).value = values[position] ?? ""));
}

function followAddress() {
  const { name, id } = addressed();
  const wasReading = document.body.classList.contains("is-reading");
  const [lastRow, wasInReader] = [currentRow, reader.contains(document.activeElement)];
  const remembered = history.state ?? (view ? controls() : []);
  isNarrowing = false;
  if (name !== view || String(remembered) !== String(controls())) {
    view = name;
    setControls(remembered);
    showList();
  }
  // An opened link shows its row: without the search and the filters, or else in the timeline.
  for (const wider of [name, "timeline"]) {
    if (!ENTRY_BY_ID.has(id) || listed.has(ENTRY_BY_ID.get(id))) break;
    view = wider;
    setControls([]);
    showList();
  }
  showReader();
  if (id && (isNarrow.matches || wasInReader)) reader.focus();
  else if (isNarrow.matches && wasReading) lastRow?.focus();
}

// A whole search is one step in the history, so Back returns to the entry that was open before it.
function narrowDown() {
  history[isNarrowing ? "replaceState" : "pushState"](controls(), "", addressOf(null));
  isNarrowing = true;
  showList();
  showReader();
}

function clear() {
  setControls([]);
  narrowDown();
}

function move(steps) {
  const rows = visibleRows();
  const position = rows.indexOf(document.activeElement);
  const entrance = rows.includes(currentRow) ? currentRow : rows[0];
  const next = position < 0 ? entrance : rows[position + steps];
  if (!next) return steps < 0 && search.focus();
  // Held down, the key outruns the scrolling that brings more rows.
  if (next.nextElementSibling?.matches(".more")) next.nextElementSibling.click();
  next.focus();
  if (next.dataset.id && !isNarrow.matches) {
    history.replaceState(controls(), "", next.hash);
    isNarrowing = false;
    showReader();
  }
}

function read() {
  const target = document.activeElement.matches("a.row") ? document.activeElement : currentRow;
  if (!target) return;
  isNarrowing = false;
  location.hash = target.hash;
  followAddress();
  reader.focus();
}

function back() {
  if (isNarrow.matches && document.body.classList.contains("is-reading")) location.hash = addressOf(null);
  else if (reader.contains(document.activeElement)) (currentRow ?? search).focus();
  else clear();
}

function startSearching() {
  search.focus();
  search.select();
}

function actionFor({ key, target }) {
  if (key === "Escape") return back;
  if (target === search) return { ArrowDown: () => move(1), Enter: read }[key];
  if (target.matches("select")) return undefined;
  if (key === "Enter") return target.matches("a.row") ? read : undefined;
  if (key === "/") return startSearching;
  const name = [...VIEWS.keys()][Number(key) - 1];
  if (name) return () => (location.hash = name);
  const arrows = reader.contains(target) ? {} : { ArrowDown: 1, ArrowUp: -1 };
  const steps = { j: 1, k: -1, ...arrows }[key];
  return steps && (() => move(steps));
}

function onKey(event) {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && actionFor(event);
  if (action) {
    event.preventDefault();
    action();
  }
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light theme" : "Dark theme";
}

function start() {
  byId("day").textContent = `notes on ${dateText(NOTES.day)}`;
  for (const [name, { label }] of VIEWS) {
    byId("views").append(element("a", { href: `#${name}`, "data-view": name }, label, element("span", {})));
  }
  for (const [name, label] of Object.entries(FILTER_LABELS)) {
    const groups = [...grouped(ENTRIES, FACETS[name])].sort(([, a], [, b]) => b.length - a.length);
    const options = groups.map(([value]) => element("option", { value }));
    byId(name).append(element("option", { value: "" }, label), ...options);
    byId(name).addEventListener("change", narrowDown);
  }
  search.addEventListener("input", narrowDown);
  // Ready before the first letter is typed.
  search.addEventListener("focus", () => setTimeout(() => ENTRIES.forEach(searchable)), { once: true });
  byId("clear").addEventListener("click", clear);
  byId("clear").addEventListener("click", startSearching);
  byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
  isDarkByDefault.addEventListener("change", () => setTheme(isDarkByDefault.matches));
  addEventListener("popstate", followAddress); // a followed link causes this too
  addEventListener("keydown", onKey);
  setTheme(isDarkByDefault.matches);
  followAddress();
}

start();
