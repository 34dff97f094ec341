// Elements, data and words. All text reaches the page through `h`, as text nodes.

/** Characters that would steer a terminal if they were pasted into one, or reorder a line. */
const STEERING = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function inert(text) {
  const spelt = (char) => `\\u{${char.codePointAt(0).toString(16)}}`;
  return String(text).replaceAll("\r\n", "\n").replace(STEERING, spelt);
}

function nodes(children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  return present.map((child) => (child instanceof Node ? child : inert(child)));
}

/** h("a.name", {href, onclick}, ...children). The attributes are optional; null and false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, inert(value));
  }
  element.append(...nodes(children));
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

function memo(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

/** The data that the report was written with under this name. */
const block = memo((name) => JSON.parse(document.getElementById(`data-${name}`).textContent));
const summary = block("summary");

const number = new Intl.NumberFormat("en").format;
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);
const joined = (parts, gap) => parts.filter(Boolean).flatMap((part, index) => (index ? [gap, part] : [part]));

function sentence(text) {
  return text && text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

function when(seconds) {
  const datetime = new Date(seconds * 1000).toISOString();
  return h("time", { datetime }, `${datetime.slice(0, 16).replace("T", " ")} UTC`);
}

/** Text in which `this` is code. */
function ticked(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

/** `word` as one argument of a command that a person may paste into a shell. */
function quoted(word) {
  return /^[\w./@:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
