// A source with its kept and omitted lines marked. Folded stretches are fetched when they are opened.
// A place is a line and a column.
import { legend } from "./chart.js";
import { card, count, h, jumpField, note, number, put } from "./dom.js";
import { ask } from "./state.js";

const PAGE_LINES = 200;
const PAGE_CHARACTERS = 40000;
const LINES_BEFORE_TARGET = 10;
const SHORTEST_QUOTE = 4;
const KILOBYTE = 1e3;
const MEGABYTE = 1e6;
const JSON_STRING_VALUE = /(?<=": ?")([^"]{2,})(?=")/;

const compare = (a, b) => a[0] - b[0] || a[1] - b[1];
const later = (a, b) => (compare(a, b) > 0 ? a : b);
const holds = ({ start, end }, place) => compare(start, place) <= 0 && compare(place, end) < 0;

function size(bytes) {
  if (bytes < KILOBYTE) return count(bytes, "byte");
  if (bytes < MEGABYTE) return `${number(bytes / KILOBYTE)} KB`;
  return `${(bytes / MEGABYTE).toFixed(1)} MB`;
}

function extent({ start: [line, column], end: [endLine, endColumn] }) {
  if (line === endLine) return count(endColumn - column, "character");
  if (endLine === line + 1 && column > 1 && endColumn === 1) return "the rest of the line";
  return count(endLine - line, "line");
}

function lastPageOf({ start, end: [endLine, endColumn] }) {
  const isInOneLine = start[0] === endLine;
  return later(start, isInOneLine ? [endLine, endColumn - PAGE_CHARACTERS] : [endLine - PAGE_LINES, 1]);
}

function overview(cut) {
  const share = (lines) => `${(100 * lines) / cut.lines}%`;
  const mark = ({ start: [line], end: [endLine] }) =>
    h("i", { style: { left: `min(${share(line - 1)}, 100% - 3px)`, width: share(endLine - line) } });
  const marks = cut.stretches.filter((stretch) => stretch.kept).map(mark);
  return h(
    "div",
    { class: "overview", role: "img", "aria-label": "Where in the source the kept lines are" },
    marks,
  );
}

class SourceLines {
  body = h("div", { class: "source scrolls", tabindex: 0, role: "region", "aria-label": "Source" });
  trouble = h("div", { role: "alert" });
  #cut;
  #quoted;
  #folds = new Map(); // each fold's element, with its stretch
  #queue = Promise.resolve();

  constructor(cut) {
    this.#cut = cut;
    const lines = cut.text.split("\n").map((line) => line.trim());
    this.#quoted = new Set(lines.filter((line) => line.length >= SHORTEST_QUOTE));
    const drawn = cut.stretches.map((stretch) => this.#draw(stretch));
    put(this.body, cut.lines ? drawn : note("It is empty or binary, so it has no lines."));
  }

  // One at a time, since each changes the folds that the next looks at.
  attempt(work) {
    const showFailure = (error) => put(this.trouble, note(error.message));
    this.#queue = this.#queue.then(work).then(() => put(this.trouble), showFailure);
  }

  async reveal(line) {
    const place = [line, 1];
    const findRow = () => this.body.querySelector(`[data-line="${line}"]`);
    const [fold, stretch] = [...this.#folds].find(([, folded]) => holds(folded, place)) ?? [];
    if (fold) {
      await this.#open(fold, place);
      // The lines before it may be long enough to fill a page, so they are fetched apart.
      await this.#open(
        findRow().previousElementSibling,
        later(stretch.start, [line - LINES_BEFORE_TARGET, 1]),
      );
    }
    this.body.querySelector(".target")?.classList.remove("target");
    findRow()?.classList.add("target");
    findRow()?.scrollIntoView({ block: "center" });
  }

  #draw(stretch) {
    if (stretch.rows.length) return stretch.rows.map((row) => this.#row(row, stretch.kept));
    const { start } = stretch;
    const opener = (text, from) =>
      h("button", { type: "button", onclick: () => this.attempt(() => this.#open(fold, from)) }, text);
    const lastPage = lastPageOf(stretch);
    const openers = compare(lastPage, start)
      ? [opener("Show first", start), opener("Show last", lastPage)]
      : opener("Show", start);
    const label = `⋯ ${extent(stretch)} ${this.#fate(stretch.kept) || "more"}`;
    const fold = h("div", { class: "fold" }, h("span", {}, label), openers);
    this.#folds.set(fold, stretch);
    return [fold];
  }

  // Empty where the slice has no ranges to go by, and does not repeat the text.
  #fate(isKept, text = "") {
    if (this.#cut.quotes) return isKept ? "kept" : "omitted";
    return this.#quoted.has(text.trim()) ? "kept" : "";
  }

  #row([line, column, text], isKept) {
    const fate = this.#fate(isKept, text);
    const place = h("span", { class: "at", title: fate }, column > 1 ? `:${column}` : `${line}`);
    const content = h(fate === "kept" ? "mark" : "span", {}, fate ? text : this.#withValuesMarked(text));
    return h("div", { class: `row ${fate}`, "data-line": line }, place, content);
  }

  #withValuesMarked(text) {
    return text.split(JSON_STRING_VALUE).map((piece, place) => {
      const isValue = place % 2 === 1;
      return isValue && this.#cut.text.includes(piece) ? h("mark", {}, piece) : piece;
    });
  }

  async #open(fold, from) {
    const stretch = this.#folds.get(fold);
    if (!stretch) return;
    const parts = await ask("lines", { source: this.#cut.handle, stretch: { ...stretch, start: from } });
    this.#folds.delete(fold);
    const hasEarlier = compare(from, stretch.start) > 0;
    if (hasEarlier) parts.unshift({ ...stretch, end: from });
    const drawn = parts.flatMap((part) => this.#draw(part));
    const hadFocus = fold.contains(document.activeElement);
    fold.replaceWith(...drawn);
    const sameButton = hasEarlier
      ? drawn[0].querySelector("button:last-child")
      : drawn.at(-1).querySelector("button");
    if (hadFocus) (sameButton ?? this.body).focus({ preventScroll: true });
  }
}

// `keptLabel` says whose the marks are.
export async function sourcePane(cut, keptLabel, firstLine) {
  const lines = new SourceLines(cut);
  if (firstLine) await lines.reveal(firstLine);
  const about = h("small", {}, `${count(cut.lines, "line")} · ${size(cut.bytes)}`);
  const jump = jumpField("Go to line", cut.lines, (line) => lines.attempt(() => lines.reveal(line)));
  const key = cut.quotes
    ? legend([
        ["kept", keptLabel],
        ["omitted", "omitted"],
      ])
    : note("This slice is not a run of quotes. Lines and values that also stand in it are marked.");
  return card(
    cut.name || cut.handle,
    [about, jump],
    cut.quotes && overview(cut),
    lines.body,
    lines.trouble,
    key,
  );
}
