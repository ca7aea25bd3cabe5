// Small helpers to build the page. A string always becomes text, never markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

// Only for what the Markdown library rendered, which has escaped all of a note's own tags.
function rendered(tag, className, html) {
  const made = element(tag, { class: className, dir: "auto" });
  made.innerHTML = html;
  return made;
}

function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

function dateText(iso, parts = { day: "numeric", month: "short", year: "numeric" }) {
  return new Date(`${iso}T12:00:00`).toLocaleDateString("en-GB", parts);
}

// Lower case without accents.
function fold(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase();
}

// The same, letter by letter, so that a place in the result is the same place in the text.
function foldInPlace(text) {
  return text.replace(/[^\0-@[-~]/g, (letter) => fold(letter)[0] ?? letter);
}

function highlighted(text, words) {
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(escaped.sort((a, b) => b.length - a.length).join("|"), "g");
  const pieces = [];
  let position = 0;
  for (const found of foldInPlace(text).matchAll(pattern)) {
    const end = found.index + found[0].length;
    pieces.push(text.slice(position, found.index), element("mark", {}, text.slice(found.index, end)));
    position = end;
  }
  return [...pieces, text.slice(position)];
}

function highlightWithin(container, words) {
  const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (words.length && walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) text.replaceWith(...highlighted(text.data, words));
}

// Text in which `backticks` stand for code, as in titles and the tool's own messages.
function withCode(text, words = []) {
  return text.split(/`([^`]+)`/).flatMap((part, position) => {
    const pieces = highlighted(part, words);
    return position % 2 ? element("code", {}, pieces) : pieces;
  });
}

function badge(text, tone = "") {
  return element("span", { class: `badge ${tone}` }, text);
}

// A Map, since a key may be any text, such as a file named "constructor".
function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of [keysOf(item)].flat()) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}
