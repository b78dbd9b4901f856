// Stacked columns. The chart is one Tab stop, and the arrows move along it.
import { h, number } from "./dom.js";

const MOST_SPACED_COLUMNS = 100;
let charts = 0;

export function legend(series) {
  const entry = ([kind, text]) => h("span", {}, h("i", { class: `swatch ${kind}` }), text);
  return h("p", { class: "note legend" }, series.map(entry));
}

// The top of the scale: the limit if the columns come near it, or else a round number above the tallest.
function topOf(columns, limit) {
  const heights = columns.map(({ parts }) => parts.reduce((sum, [, size]) => sum + Math.max(size, 0), 0));
  const tallest = Math.max(1, ...heights);
  if (tallest > limit / 2) return limit;
  const step = 2 * 10 ** Math.max(Math.floor(Math.log10(tallest)) - 1, 0);
  return Math.ceil(tallest / step) * step;
}

// A column is { label, title, parts: [[kind, value]], flags: [kind] }. `onselect` is called for the first
// selection too, and `onpast` with -1 or 1 for a step beyond either end.
export function chart({ name, columns, limit = Infinity, selected, onselect, onpast = () => {} }) {
  charts += 1;
  const id = `chart-${charts}`;
  const top = topOf(columns, limit);

  function bar({ title, parts, flags = [] }, place) {
    const part = ([kind, value]) =>
      value > 0 && h("i", { class: kind, style: { height: `${(100 * value) / top}%` } });
    const flag = (kind) => h("i", { class: `swatch ${kind}` });
    const attributes = {
      class: "column",
      id: `${id}-${place}`,
      role: "option",
      title,
      "aria-label": title,
      onclick: () => select(place),
    };
    return h(
      "div",
      attributes,
      h("div", { class: "stack" }, parts.map(part)),
      h("div", { class: "flags" }, flags.map(flag)),
    );
  }

  function select(place) {
    bars[selected].ariaSelected = "false";
    selected = place;
    bars[selected].ariaSelected = "true";
    plot.setAttribute("aria-activedescendant", bars[selected].id);
    onselect(selected);
  }

  function onkeydown(event) {
    const place = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: bars.length - 1 }[
      event.key
    ];
    if (place === undefined || event.altKey) return;
    event.preventDefault();
    if (bars[place]) select(place);
    else onpast(place - selected);
  }

  const bars = columns.map(bar);
  const attributes = {
    class: bars.length > MOST_SPACED_COLUMNS ? "plot dense" : "plot",
    role: "listbox",
    tabindex: 0,
    "aria-label": name,
    "aria-orientation": "horizontal",
    "data-focus": true,
    onkeydown,
  };
  const plot = h("div", attributes, bars);
  select(selected);

  const scale = [top, top / 2, 0].map((value) => h("span", {}, number(value)));
  const ends = [...new Set([columns[0], columns.at(-1)])].map((column) => h("span", {}, column.label));
  return h("div", { class: "chart" }, h("div", { class: "y" }, scale), plot, h("div", { class: "x" }, ends));
}
