// Every element is made here, and a string only ever becomes a text node.

const SPECIAL_IN_PATTERN = /[\\^$.*+?()[\]{}|]/g;

// An element. A function is a listener, `style` is an object, and null or false is left out.
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

// Replace an element's children. Lists are flattened, and whatever is falsy is left out.
export function put(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

export const number = (value) => Math.round(value).toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const moment = (milliseconds, timeStyle = "short") =>
  new Date(milliseconds).toLocaleString([], { dateStyle: "medium", timeStyle });

export const note = (...text) => h("p", { class: "note" }, text);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const failure = (error) => h("p", { class: "failure", role: "alert" }, error.message);
export const hidden = (name, value = "") => h("input", { type: "hidden", name, "data-default": value });

export function empty(title, text, code) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text), code && h("pre", {}, code));
}

export function card(title, aside, ...body) {
  const head = h("div", { class: "head" }, h("h2", {}, title), aside);
  return h("section", { class: "card" }, head, body);
}

// A card of something that was never sent.
export function whatIfCard(aside, ...body) {
  const element = card("What if", [badge("never sent", "trial"), aside], body);
  element.classList.add("what-if");
  return element;
}

export function figures(pairs) {
  const figure = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "figures" }, pairs.map(figure));
}

export function table(kind, headings, rows) {
  const heading = (text) => h("th", { scope: "col" }, text);
  const cell = (content) => h("td", {}, content);
  const row = (cells) => h("tr", {}, cells.map(cell));
  const head = h("thead", {}, h("tr", {}, headings.map(heading)));
  return h("table", { class: kind }, head, h("tbody", {}, rows.map(row)));
}

export function field(label, name, attributes = {}) {
  const input = h("input", { name, autocomplete: "off", ...attributes });
  return h("label", { class: attributes.type ?? "text" }, label, input);
}

// Each option is a value, and perhaps a text to show for it.
export function choice(label, name, options, attributes = {}) {
  const id = `${name}-label`;
  const option = ([value, text = value]) => h("option", { value }, text);
  const select = h("select", { name, "aria-labelledby": id, ...attributes }, options.map(option));
  return h("label", {}, h("span", { id }, label), select);
}

// A field for a number from 1 to `max`, which Enter hands to `jump`.
export function jumpField(label, max, jump) {
  const onkeydown = ({ key, target }) => {
    if (key === "Enter" && target.value && target.reportValidity()) jump(Number(target.value));
  };
  return h("input", { type: "number", min: 1, max, placeholder: label, "aria-label": label, onkeydown });
}

// A text with these words marked, in any case.
export function highlighted(text, words) {
  const longestFirst = words.filter(Boolean).sort((a, b) => b.length - a.length);
  if (!longestFirst.length) return text;
  const literals = longestFirst.map((word) => word.replace(SPECIAL_IN_PATTERN, "\\$&"));
  const pieces = text.split(new RegExp(`(${literals.join("|")})`, "i"));
  return pieces.map((piece, place) => (place % 2 ? h("mark", {}, piece) : piece));
}
