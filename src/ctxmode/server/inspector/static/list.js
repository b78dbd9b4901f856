// The list beside a view, with its filter and its pages. Its items are one Tab stop, and the arrows move in it.
import { failure, h, moment, note, number, put } from "./dom.js";
import { ask, link } from "./state.js";

const PATH = /^(?<folder>\S+)[/\\](?<file>[^/\\\s]+)$/;

export class List {
  element;
  #view;
  #kind;
  #filter;
  #items = h("div", { class: "items", onkeydown: moveFocus });
  #pager = h("div", { class: "pager" });
  #page = 0;
  #answer = { items: [], first: 1, has_more: false };
  #open = {};
  #questions = 0;

  // Each of `lists` is the name of a question, and its label.
  constructor(view, lists) {
    this.#view = view;
    const restart = () => this.#turnTo(0);
    const options = lists.map(([name, label]) => h("option", { value: name }, label));
    this.#kind = h("select", { "aria-label": "List", onchange: restart }, options);
    this.#filter = h("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": "Filter",
      oninput: restart,
    });
    const controls = h("div", { class: "controls" }, lists.length > 1 && this.#kind, this.#filter);
    this.element = h("aside", { "aria-label": `Stored ${view}` }, controls, this.#items, this.#pager);
  }

  // Fetch the present page, and return its items.
  async load() {
    this.#questions += 1;
    const question = this.#questions;
    const answer = await ask(this.#kind.value, { filter: this.#filter.value, page: this.#page });
    if (question === this.#questions) {
      this.#answer = answer;
      this.#draw();
    }
    return answer.items;
  }

  // Show which item a state has open.
  mark(state) {
    this.#open = state;
    this.#draw();
  }

  snapshot() {
    return {
      kind: this.#kind.value,
      filter: this.#filter.value,
      page: this.#page,
      answer: this.#answer,
      open: this.#open,
    };
  }

  restore({ kind, filter, page, answer, open }) {
    this.#questions += 1;
    this.#kind.value = kind;
    this.#filter.value = filter;
    this.#page = page;
    this.#answer = answer;
    this.mark(open);
  }

  async #turnTo(page) {
    this.#page = page;
    try {
      await this.load();
      this.#items.scrollTop = 0;
    } catch (error) {
      put(this.#items, failure(error));
    }
  }

  #draw() {
    const { items } = this.#answer;
    const isOpen = (item) =>
      Object.entries(item.state).every(([key, value]) => (this.#open[key] ?? "") === value);
    const open = items.findIndex(isOpen);
    const focused = this.#items.contains(document.activeElement) && document.activeElement.hash;
    const links = items.map((item, place) => this.#link(item, place === open));
    const nothing = note(this.#filter.value ? "Nothing matches." : "Nothing here yet.");
    put(this.#items, links.length ? links : nothing);

    const tabStop = links.find((anchor) => anchor.hash === focused) ?? links[Math.max(open, 0)];
    if (tabStop) tabStop.tabIndex = 0;
    if (focused) tabStop?.focus();
    this.#drawPager();
  }

  #link({ title, details, at, state }, isOpen) {
    // A long path is cut at its end, so the file's own name comes first.
    const { folder, file = title } = title.match(PATH)?.groups ?? {};
    const detail = [...details, folder].filter(Boolean).join(" · ");
    const attributes = {
      href: link(this.#view, state),
      title: `${title}\n${detail}`,
      "aria-current": isOpen && "true",
      tabindex: -1,
    };
    return h("a", attributes, h("b", {}, file), h("small", {}, detail), h("small", {}, moment(at * 1000)));
  }

  #drawPager() {
    const { items, first, has_more } = this.#answer;
    if (!has_more && !this.#page) return put(this.#pager);
    const focused = this.#pager.contains(document.activeElement) && document.activeElement.textContent;
    const button = (text, step, disabled) =>
      h("button", { type: "button", disabled, onclick: () => this.#turnTo(this.#page + step) }, text);
    const buttons = [button("Newer", -1, !this.#page), button("Older", 1, !has_more)];
    const range = h("small", {}, `${number(first)}–${number(first + items.length - 1)}`);
    put(this.#pager, buttons[0], range, buttons[1]);
    buttons.find((one) => one.textContent === focused)?.focus();
  }
}

function moveFocus(event) {
  const { target } = event;
  const next = { ArrowDown: target.nextElementSibling, ArrowUp: target.previousElementSibling }[event.key];
  if (!next?.href) return;
  event.preventDefault();
  target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}
