// A view is { fields(about), action, show(state) }, and perhaps a list(), whose first item stands in for
// a state without the key that it `needs`. Its form stays while its result changes.
import { choice, h, note, put } from "./dom.js";
import { ask, current, link } from "./state.js";
import conversations from "./conversations.js";
import envelopes from "./envelopes.js";
import savings from "./savings.js";
import search from "./search.js";
import slices from "./slices.js";

const views = new Map(Object.entries({ slices, conversations, envelopes, search, savings }));
const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];
const failure = (error) => h("p", { class: "failure", role: "alert" }, error.message);
const lastSeen = new Map();
let frame, latest;

function go(address) {
  if (location.hash === address) render();
  else location.hash = address;
}

function newFrame(name, key, about) {
  const view = views.get(name);
  const onsubmit = (event) => {
    event.preventDefault();
    go(link(name, Object.fromEntries(new FormData(form))));
  };
  const onchange = (event) => event.target.matches("select, [type=checkbox]") && form.requestSubmit();
  const form = h("form", { onsubmit, onchange }, view.fields(about), h("button", { class: "primary" }, view.action));
  const list = view.list && h("aside", { "aria-label": `Stored ${name}`, onkeydown: moveInList });
  const result = h("div", { class: "result" });
  put(main, list, h("div", { class: "work" }, form, result));
  return { key, form, list, result };
}

// The list is one Tab stop, and the arrows move inside it.
function moveInList(event) {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (!next?.href) return;
  event.preventDefault();
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}

function showList(name, items, state) {
  const isOpen = (item) => Object.entries(item.state).every(([key, value]) => (state[key] ?? "") === value);
  const open = items.findIndex(isOpen);
  const links = items.map((item, at) =>
    h("a", { href: link(name, item.state), "aria-current": at === open && "true", tabindex: at === Math.max(open, 0) ? 0 : -1 },
      h("b", { title: item.title }, item.title), h("small", {}, item.detail)));
  const hadFocus = frame.list.contains(document.activeElement);
  put(frame.list, links.length ? links : note("Nothing here yet."));
  if (hadFocus) links[open]?.focus();
}

async function render() {
  let { view: name, state } = current();
  if (!views.has(name)) name = "slices";
  const view = views.get(name), key = `${name} ${state.tenant}`, mine = (latest = {});
  const unlessStale = (answer) => (mine === latest ? answer : Promise.reject());
  lastSeen.set(key, state);
  for (const [at, other] of [...views.keys()].entries()) {
    tabs[at].href = link(other, lastSeen.get(`${other} ${state.tenant}`));
    tabs[at].ariaCurrent = other === name ? "page" : null;
    if (other === name) document.title = `${tabs[at].textContent} · ctxmode`;
  }
  main.ariaBusy = "true";
  try {
    if (frame?.key !== key) {
      frame = null;
      const about = await ask("about", {}, "").then(unlessStale);
      frame = newFrame(name, key, about);
      if (!document.activeElement.matches("#tenant *")) showTenant(about, state.tenant);
    }
    if (view.list) {
      const items = await view.list().then(unlessStale);
      if (!state[view.needs] && items.length) state = { ...state, ...items[0].state };
      showList(name, items, state);
    }
    for (const input of frame.form.querySelectorAll("[name]")) {
      if (input.type === "checkbox") input.checked = Boolean(state[input.name]);
      else input.value = state[input.name] ?? input.options?.[0].value ?? "";
    }
    const shown = await view.show(state).then(unlessStale);
    const hadFocus = frame.result.contains(document.activeElement);
    put(frame.result, shown);
    frame.result.querySelector(".target")?.scrollIntoView({ block: "center" });
    if (hadFocus) frame.result.querySelector("[data-focus]")?.focus();
  } catch (error) {
    if (mine === latest) put(frame?.result ?? main, failure(error));
  }
  if (mine === latest) main.ariaBusy = "false";
}

function showTenant({ tenant, tenants }, chosen = "") {
  const place = document.getElementById("tenant");
  if (!tenants.length) return put(place, tenant && `Tenant: ${tenant}`);
  put(place, choice("Tenant", "tenant", [["", "(your own)"], ...tenants.map((name) => [name])]));
  place.querySelector("select").value = chosen;
  place.onchange = (event) => go(link(current().view, { tenant: event.target.value }));
}

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  document.getElementById("theme").textContent = `Theme: ${theme}`;
}

document.getElementById("theme").onclick = () => setTheme({ auto: "light", light: "dark" }[localStorage.theme] ?? "auto");
addEventListener("keydown", (event) => {
  if (event.key === "Escape") return event.target.blur();
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = event.key === "/" ? main.querySelector("[data-main]") : tabs[event.key - 1];
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});
addEventListener("hashchange", render);
setTheme(localStorage.theme ?? "auto");
render();
