// Stacked columns. The chart is one Tab stop, and the arrows move along it.
import { h, number } from "./dom.js";

export const legend = (series) =>
  h("p", { class: "note legend" }, series.map(([kind, text]) => h("span", {}, h("i", { class: `swatch ${kind}` }), text)));

// A column is { label, title, parts: [[kind, value]], flags: [kind] }.
export function chart({ name, columns, limit = Infinity, selected, onselect, onpast = () => {} }) {
  const tallest = Math.max(1, ...columns.map(({ parts }) => parts.reduce((sum, [, size]) => sum + Math.max(size, 0), 0)));
  const step = 2 * 10 ** Math.max(Math.floor(Math.log10(tallest)) - 1, 0);
  const top = tallest > limit / 2 ? limit : Math.ceil(tallest / step) * step;
  const bars = columns.map(({ title, parts, flags = [] }, at) =>
    h("div", { class: "column", id: `column-${at}`, role: "option", title, "aria-label": title, onclick: () => select(at) },
      h("div", { class: "stack" }, parts.map(([kind, value]) => value > 0 && h("i", { class: kind, style: { height: `${(100 * value) / top}%` } }))),
      h("div", { class: "flags" }, flags.map((kind) => h("i", { class: `swatch ${kind}` })))));

  function select(at) {
    bars[selected].ariaSelected = "false";
    bars[(selected = at)].ariaSelected = "true";
    plot.setAttribute("aria-activedescendant", bars[at].id);
    onselect(at);
  }

  function onkeydown(event) {
    const at = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (at === undefined || event.altKey) return;
    event.preventDefault();
    if (bars[at]) select(at);
    else onpast(at - selected);
  }

  const plot = h("div", {
    class: `plot ${bars.length > 100 ? "dense" : ""}`, role: "listbox", tabindex: 0, onkeydown,
    "aria-label": name, "aria-orientation": "horizontal", "data-focus": true,
  }, bars);
  select(selected);
  const ends = [...new Set([columns[0], columns.at(-1)])];
  return h("div", { class: "chart" },
    h("div", { class: "y" }, [top, top / 2, 0].map((value) => h("span", {}, number(value)))), plot,
    h("div", { class: "x" }, ends.map((column) => h("span", {}, column.label))));
}
