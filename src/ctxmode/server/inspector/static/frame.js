// One view's list, form and result. The form stays while the result changes.
//
// A view has `fields(about)`, `action` and `show(state, fill)`, where `fill(values)` gives the form what the
// address lacks, and returns whether the answer is still wanted. It may have `lists`, whose first item stands in
// for a state without any key that it `needs`.
import { failure, h, put } from "./dom.js";
import { List } from "./list.js";
import { go, link } from "./state.js";

const SCROLLING = "aside .items, .result, .scrolls";

export class Frame {
  #view;
  #main;
  #list;
  #form;
  #result = h("div", { class: "result" });
  #edited = new Set(); // the fields that were typed in since the last question
  #values = {}; // what the form was last given
  #pending = null; // stands for the question whose answer is wanted

  constructor(name, view, about) {
    this.#view = view;
    this.#list = view.lists && new List(name, view.lists);
    const onsubmit = (event) => {
      event.preventDefault();
      this.#edited.clear();
      go(link(name, Object.fromEntries(new FormData(this.#form))));
    };
    const onchange = (event) => {
      if (event.target.matches("select, [type=checkbox]")) this.#form.requestSubmit();
    };
    const oninput = (event) => this.#edited.add(event.target);
    const submit = h("button", { class: "primary" }, view.action);
    this.#form = h("form", { onsubmit, onchange, oninput }, view.fields(about), submit);
  }

  enter(main) {
    this.#main = main;
    put(this.#result);
    put(main, this.#list?.element, h("div", { class: "work" }, this.#form, this.#result));
  }

  leave() {
    this.#pending = null;
  }

  // A new entry of the history starts at the top, with a new form. Any other keeps its place and its typing.
  async show(state, { isNewEntry }) {
    const question = this.#begin();
    const isWanted = () => this.#pending === question;
    const fill = (values) => {
      if (isWanted()) this.#fill(values);
      return isWanted();
    };
    if (isNewEntry) this.#edited.clear();
    this.#fill(state);
    let shown;
    try {
      if (this.#list) {
        const items = await this.#list.load();
        if (!isWanted()) return;
        if (!this.#view.needs.some((key) => state[key])) state = { ...state, ...items[0]?.state };
        this.#list.mark(state);
        this.#fill(state);
      }
      shown = await this.#view.show(state, fill);
    } catch (error) {
      shown = failure(error);
    }
    if (!isWanted()) return;
    this.#draw(shown, isNewEntry);
    this.#end();
  }

  // All that `restore` needs. A result that is still on its way cannot be kept.
  snapshot() {
    if (this.#pending) return null;
    const scrolling = [document.scrollingElement, ...this.#main.querySelectorAll(SCROLLING)];
    return {
      nodes: [...this.#result.childNodes],
      values: this.#values,
      list: this.#list?.snapshot(),
      scrolls: scrolling.map((element) => [element, element.scrollTop]),
    };
  }

  restore({ nodes, values, list, scrolls }) {
    this.#edited.clear();
    this.#fill(values);
    this.#list?.restore(list);
    put(this.#result, nodes);
    for (const [element, top] of scrolls) element.scrollTop = top;
    this.#end();
  }

  #begin() {
    this.#main.ariaBusy = "true";
    this.#pending = Symbol();
    return this.#pending;
  }

  #end() {
    this.#main.ariaBusy = "false";
    this.#pending = null;
  }

  #fill(values) {
    this.#values = values;
    for (const input of this.#form.querySelectorAll("[name]")) {
      if (this.#edited.has(input)) continue;
      const value = values[input.name];
      if (input.type === "checkbox") input.checked = Boolean(value);
      else input.value = value ?? input.options?.[0].value ?? input.dataset.default ?? "";
    }
  }

  #draw(shown, isNewEntry) {
    const hadFocus = this.#result.contains(document.activeElement);
    put(this.#result, shown);
    if (isNewEntry) this.#result.scrollTop = 0;
    this.#result.querySelector(".target")?.scrollIntoView({ block: "center" });
    if (hadFocus) this.#result.querySelector("[data-focus]")?.focus({ preventScroll: true });
  }
}
