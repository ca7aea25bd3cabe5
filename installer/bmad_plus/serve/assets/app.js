// What is shown follows from the address (the view and the entry), the search and the filters.

const ROWS_AT_ONCE = 60;
const FILTER_LABELS = { type: "All types", status: "Any status", origin: "All sources" };
const [search, list, reader] = ["search", "list", "reader"].map(byId);
const isNarrow = matchMedia("(max-width: 760px)");
const isDarkByDefault = matchMedia("(prefers-color-scheme: dark)");
let view = null;
let currentRow = null;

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

function showList() {
  const words = wordsOf(search.value);
  const filters = Object.fromEntries(Object.keys(FILTER_LABELS).map((name) => [name, byId(name).value]));
  const entries = kept(filters, words);
  const lists = new Map([...VIEWS].map(([name, one]) => [name, one.list(entries, words)]));
  for (const tab of byId("views").children) {
    tab.lastChild.textContent = lists.get(tab.dataset.view).count.toLocaleString("en");
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  const shown = lists.get(view);
  const hasFilters = Boolean(VIEWS.get(view).hasFilters);
  const isNarrowed = words.length > 0 || (hasFilters && Object.values(filters).some(Boolean));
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

// On a wide screen, the first entry is shown until one is chosen.
function showReader() {
  const chosen = ENTRY_BY_ID.get(location.hash.split("/")[1]);
  const rows = visibleRows();
  const id = chosen?.id ?? rows.find((one) => one.dataset.id)?.dataset.id;
  const rowsOfEntry = rows.filter((one) => id && one.dataset.id === id);
  markAsCurrent(rowsOfEntry.includes(document.activeElement) ? document.activeElement : rowsOfEntry[0]);
  document.body.classList.toggle("is-reading", Boolean(chosen));
  if (id) showEntry(reader, ENTRY_BY_ID.get(id), wordsOf(search.value));
  else reader.replaceChildren();
}

// Only that row is a stop for the Tab key, which would otherwise never get past the list.
function markAsCurrent(chosen) {
  if (currentRow) Object.assign(currentRow, { ariaCurrent: null, tabIndex: -1 });
  currentRow = chosen;
  if (currentRow) Object.assign(currentRow, { ariaCurrent: "true", tabIndex: 0 });
}

function followAddress() {
  const named = location.hash.slice(1).split("/")[0];
  const wanted = VIEWS.has(named) ? named : "timeline";
  const wasReading = document.body.classList.contains("is-reading");
  const [lastRow, wasInReader] = [currentRow, reader.contains(document.activeElement)];
  if (wanted !== view) {
    view = wanted;
    showList();
  }
  showReader();
  const isReading = document.body.classList.contains("is-reading");
  if (isReading && (isNarrow.matches || wasInReader)) reader.focus();
  else if (isNarrow.matches && wasReading) lastRow?.focus();
}

function narrowDown() {
  history.replaceState(null, "", addressOf(null));
  showList();
  showReader();
}

function clear() {
  for (const name of ["search", ...Object.keys(FILTER_LABELS)]) byId(name).value = "";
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
    history.replaceState(null, "", next.hash);
    showReader();
  }
}

function read() {
  const target = document.activeElement.matches("a.row") ? document.activeElement : currentRow;
  if (!target) return;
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
    const options = groups.map(([value, own]) => element("option", { value }, `${value} (${own.length})`));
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
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", onKey);
  setTheme(isDarkByDefault.matches);
  followAddress();
}

start();
