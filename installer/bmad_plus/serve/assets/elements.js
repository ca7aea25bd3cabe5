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

// Lower case without accents, and with the plain marks that a keyboard has.
function fold(text) {
  const plain = text.replace(/[‘’ʼ]/g, "'").replace(/[“”«»]/g, '"').replace(/[‐‑]/g, "-");
  return plain.normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase();
}

// The same, letter by letter, so that a place in the result is the same place in the text.
function foldInPlace(text) {
  return text.replace(/[^\0-@[-~]/g, (letter) => fold(letter)[0] ?? letter);
}

// The text of what the Markdown library rendered. A DOM would take too long for all the notes.
function withoutTags(html) {
  const letters = { amp: "&", lt: "<", gt: ">", quot: '"' };
  return html.replace(/<[^>]*>/g, "").replace(/&(amp|lt|gt|quot);/g, (_, name) => letters[name]);
}

// Marks the words in an element, and returns it. A phrase may run across tags, as with a bold word.
function highlighted(container, words) {
  if (!words.length) return container;
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+"));
  const pattern = new RegExp(escaped.sort((a, b) => b.length - a.length).join("|"), "g");
  const matches = [...foldInPlace(container.textContent).matchAll(pattern)];
  const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  let position = 0;
  while (matches.length && walker.nextNode()) {
    const text = walker.currentNode;
    const [start, end] = [matches[0].index - position, matches[0].index + matches[0][0].length - position];
    if (start > 0 && start < text.length) text.splitText(start);
    if (start <= 0) {
      if (end < text.length) text.splitText(end);
      if (end <= text.length) matches.shift();
      const mark = element("mark", {});
      text.replaceWith(mark);
      mark.append(text);
    }
    position += text.length;
  }
  return container;
}

// A title or a step. Its links become text, since it stands in a link itself.
function line(tag, html, words = []) {
  const made = rendered(tag, "title", html);
  for (const link of made.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  return highlighted(made, words);
}

// Text in which `backticks` stand for code, as in the tool's own messages.
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, position) => (position % 2 ? element("code", {}, part) : part));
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
