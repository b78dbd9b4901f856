// The tabs, the tenant, the theme and the keys. Each view, in each tenant, has a frame of its own.
import conversations from "./conversations.js";
import { choice, failure, put } from "./dom.js";
import envelopes from "./envelopes.js";
import { Frame } from "./frame.js";
import savings from "./savings.js";
import search from "./search.js";
import slices from "./slices.js";
import { ask, current, entryId, go, link, onNavigation } from "./state.js";

const VIEWS = new Map(Object.entries({ slices, conversations, envelopes, search, savings }));
const NEXT_THEME = { auto: "light", light: "dark", dark: "auto" };
const REMEMBERED_ENTRIES = 20;

const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];
const tenantPlace = document.getElementById("tenant");
const themeButton = document.getElementById("theme");

const frames = new Map();
const lastStates = new Map();
const leftBehind = new Map(); // what each entry of the history showed when it was left
let about;
let showing; // the frame, and the entry of the history that it is for

const keyOf = (name, state) => `${name} ${state.tenant ?? ""}`;

function render({ isReturn, isNewEntry }) {
  const { view, state } = current();
  const name = VIEWS.has(view) ? view : "slices";
  const key = keyOf(name, state);
  lastStates.set(key, state);
  showTabs(name, state);
  if (!about) return;
  showTenant(state.tenant);

  const entry = entryId();
  if (showing && showing.entry !== entry) remember(showing);
  if (!frames.has(key)) frames.set(key, new Frame(name, VIEWS.get(name), about));
  const frame = frames.get(key);
  if (frame !== showing?.frame) {
    showing?.frame.leave();
    frame.enter(main);
  }
  showing = { frame, entry };
  const snapshot = isReturn && leftBehind.get(entry);
  if (snapshot) frame.restore(snapshot);
  else frame.show(state, { isNewEntry });
}

function remember({ frame, entry }) {
  leftBehind.delete(entry);
  leftBehind.set(entry, frame.snapshot());
  if (leftBehind.size > REMEMBERED_ENTRIES) leftBehind.delete(leftBehind.keys().next().value);
}

function showTabs(name, state) {
  [...VIEWS.keys()].forEach((other, place) => {
    const tab = tabs[place];
    tab.href = link(other, lastStates.get(keyOf(other, state)));
    tab.ariaCurrent = other === name ? "page" : null;
    if (other === name) document.title = `${tab.textContent} · ctxmode`;
  });
}

function showTenant(chosen = "") {
  if (chosen && !about.tenants.includes(chosen)) {
    about.tenants.push(chosen); // it was made since the page was loaded
    put(tenantPlace);
  }
  if (!about.tenants.length) {
    put(tenantPlace, about.tenant && `Tenant: ${about.tenant}`);
    return;
  }
  if (!tenantPlace.querySelector("select")) {
    const options = [["", "(your own)"], ...about.tenants.map((name) => [name])];
    const onchange = (event) => go(link(current().view, { tenant: event.target.value }));
    put(tenantPlace, choice("Tenant", "tenant", options, { onchange }));
  }
  tenantPlace.querySelector("select").value = chosen;
}

function setTheme(theme) {
  localStorage.theme = theme;
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = `Theme: ${theme}`;
}

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

function onKey(event) {
  if (event.key === "Escape") return event.target.blur();
  if (event.target.matches("input, select") || hasModifier(event)) return;
  const target = event.key === "/" ? main.querySelector("[data-main]") : tabs[event.key - 1];
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
}

function onClick(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || hasModifier(event) || event.shiftKey) return;
  event.preventDefault();
  go(anchor.getAttribute("href"));
}

history.scrollRestoration = "manual";
themeButton.onclick = () => setTheme(NEXT_THEME[localStorage.theme] ?? "auto");
setTheme(localStorage.theme ?? "auto");
addEventListener("keydown", onKey);
addEventListener("click", onClick);
onNavigation(render);
ask("about", {}, "").then(
  (answer) => {
    about = answer;
    render({ isNewEntry: true });
  },
  (error) => {
    put(main, failure(error));
    main.ariaBusy = "false";
  },
);
