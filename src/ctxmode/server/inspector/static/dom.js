// Every element is made here, and a string only ever becomes a text node.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const h = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const number = (value) => Math.round(value).toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const moment = (ms, timeStyle = "short") => new Date(ms).toLocaleString([], { dateStyle: "medium", timeStyle });

export const note = (...text) => h("p", { class: "note" }, text);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);

export const empty = (title, text, code) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text), code && h("pre", {}, code));

export const card = (title, aside, ...body) =>
  h("section", { class: "card" }, h("div", { class: "head" }, h("h2", {}, title), aside), body);

export const figures = (pairs) =>
  h("dl", { class: "figures" }, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

export const table = (kind, heads, rows) =>
  h("table", { class: kind },
    h("thead", {}, h("tr", {}, heads.map((head) => h("th", { scope: "col" }, head)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))))));

export const field = (label, name, attributes = {}) =>
  h("label", { class: attributes.type ?? "text" }, label, h("input", { name, autocomplete: "off", ...attributes }));

export const choice = (label, name, options, more = {}) =>
  h("label", {}, h("span", { id: `${name}-label` }, label), h("select", { name, "aria-labelledby": `${name}-label`, ...more },
    options.map(([value, text = value]) => h("option", { value }, text))));
