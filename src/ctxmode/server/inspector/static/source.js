// A source with its kept and omitted lines marked. Folded stretches are fetched when they are opened.
import { card, count, h, note, number, put } from "./dom.js";
import { ask } from "./state.js";

const PAGE_LINES = 200, PAGE_CHARACTERS = 40000, SHORTEST_QUOTE = 4;
const JSON_VALUE = /(?<=": ?")([^"]{2,})(?=")/;
const compare = (a, b) => a[0] - b[0] || a[1] - b[1];
const later = (a, b) => (compare(a, b) > 0 ? a : b);
const size = (bytes) => (bytes < 1e3 ? count(bytes, "byte") : bytes < 1e6 ? `${number(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);

function extent({ start, end }) {
  if (start[0] === end[0]) return count(end[1] - start[1], "character");
  return end[0] - start[0] === 1 && start[1] > 1 && end[1] === 1 ? "the rest of the line" : count(end[0] - start[0], "line");
}

function overview(cut) {
  const share = (lines) => `${(100 * lines) / cut.lines}%`;
  const kept = cut.stretches.filter((one) => one.kept);
  return h("div", { class: "overview", role: "img", "aria-label": "Where in the source the kept lines are" },
    kept.map(({ start, end }) => h("i", { style: { left: `min(${share(start[0] - 1)}, 100% - 3px)`, width: share(end[0] - start[0]) } })));
}

export async function sourcePane(cut, firstLine) {
  const body = h("div", { class: "source scrolls", tabindex: 0, role: "region", "aria-label": "Source" });
  const trouble = h("div", { role: "alert" });
  const folds = new Map();
  const quoted = new Set(cut.text.split("\n").map((line) => line.trim()).filter((line) => line.length >= SHORTEST_QUOTE));
  // One at a time, since each changes the folds that the next looks at.
  let queue = Promise.resolve();
  const attempt = (work) => (queue = queue.then(work).then(() => put(trouble), (error) => put(trouble, note(error.message))));

  function row([line, column, text], kept) {
    const kind = kept || (!cut.quotes && quoted.has(text.trim())) ? "kept" : cut.quotes ? "omitted" : "";
    return h("div", { class: `row ${kind}`, "data-line": line },
      h("span", { class: "at", title: kind }, column > 1 ? `:${column}` : `${line}`),
      h(kind === "kept" ? "mark" : "span", {}, kind ? text : withValuesMarked(text)));
  }

  const withValuesMarked = (text) =>
    text.split(JSON_VALUE).map((piece, at) => (at % 2 && cut.text.includes(piece) ? h("mark", {}, piece) : piece));

  function draw(stretch) {
    if (stretch.rows.length) return stretch.rows.map((one) => row(one, stretch.kept));
    const { start, end, kept } = stretch;
    const lastPage = later(start, start[0] === end[0] ? [end[0], end[1] - PAGE_CHARACTERS] : [end[0] - PAGE_LINES, 1]);
    const opener = (text, from) => h("button", { type: "button", onclick: () => attempt(() => open(fold, from)) }, text);
    const fold = h("div", { class: "fold" },
      h("span", {}, `⋯ ${extent(stretch)} ${kept ? "kept" : cut.quotes ? "omitted" : "more"}`),
      compare(lastPage, start) ? [opener("Show first", start), opener("Show last", lastPage)] : opener("Show", start));
    folds.set(fold, stretch);
    return [fold];
  }

  async function open(fold, from) {
    const stretch = folds.get(fold);
    if (!stretch) return;
    const parts = await ask("lines", { source: cut.handle, stretch: { ...stretch, start: from } });
    folds.delete(fold);
    const hasEarlier = compare(from, stretch.start) > 0;
    const drawn = [...(hasEarlier ? [{ ...stretch, end: from }] : []), ...parts].flatMap(draw);
    const hadFocus = fold.contains(document.activeElement);
    fold.replaceWith(...drawn);
    const again = hasEarlier ? drawn[0].querySelector("button:last-child") : drawn.at(-1).querySelector("button");
    if (hadFocus) (again ?? body).focus({ preventScroll: true });
  }

  async function reveal(line) {
    const [fold, stretch] = [...folds].find(([, one]) => compare(one.start, [line, 1]) <= 0 && compare([line, 1], one.end) < 0) ?? [];
    const find = () => body.querySelector(`[data-line="${line}"]`);
    if (fold) await open(fold, [line, 1]);
    // The lines before it may be long enough to fill a page, so they are fetched apart.
    const before = fold && find().previousElementSibling;
    if (folds.has(before)) await open(before, later(stretch.start, [line - 10, 1]));
    body.querySelector(".target")?.classList.remove("target");
    find()?.classList.add("target");
    find()?.scrollIntoView({ block: "center" });
  }

  put(body, cut.lines ? cut.stretches.map(draw) : note("It is empty or binary, so it has no lines."));
  if (firstLine) await reveal(firstLine);
  const jump = h("input", {
    type: "number", min: 1, max: cut.lines, placeholder: "Go to line", "aria-label": "Go to line",
    onkeydown: (event) => event.key === "Enter" && jump.value && jump.reportValidity() && attempt(() => reveal(+jump.value)),
  });
  const key = cut.quotes
    ? h("p", { class: "note legend" }, h("span", {}, h("i", { class: "swatch kept" }), "kept"), h("span", {}, h("i", { class: "swatch omitted" }), "omitted"))
    : note(`The ${cut.mode} mode rewrites its source. Lines and values that also stand in the slice are marked.`);
  return card(cut.name || cut.handle, [h("small", {}, `${count(cut.lines, "line")} · ${size(cut.bytes)}`), jump],
    cut.quotes && overview(cut), body, trouble, key);
}
