import { badge, card, choice, count, empty, field, h, moment, note, number } from "./dom.js";
import { sourcePane } from "./source.js";
import { ask } from "./state.js";

const GAP = /^\s*\[… .*\]$/;

function parameters(text) {
  const pairs = text.trim() ? text.trim().split(/\s+(?=[\w-]+=)/) : [];
  return Object.fromEntries(pairs.map((pair) => {
    const [, key, value] = pair.match(/^([\w-]+)=(.*)$/) ?? [];
    if (!key) throw new Error(`Write parameters as KEY=VALUE, with spaces between, not “${pair}”.`);
    return [key, value];
  }));
}

function slicePane(cut) {
  const lines = cut.text.split("\n").map((line, at) => {
    const isOurs = GAP.test(line) || (at === 0 && line.includes(cut.handle));
    return isOurs ? h("span", { class: "ours" }, `${line}\n`) : `${line}\n`;
  });
  return card("What the model sees", [badge(cut.mode), badge(`${number(cut.tokens)} of ${count(cut.budget, "token")}`, "good")],
    h("pre", { class: "slice scrolls", tabindex: 0, role: "region", "aria-label": "Slice" }, lines),
    cut.omitted.length > 0 && note(`Left out: ${cut.omitted.join(", ")}`));
}

export default {
  action: "Slice",
  needs: "source",
  fields: (about) => [
    field("Source", "source", { placeholder: "A path, handle or URL", required: true }),
    field("Question", "question", { placeholder: "What are you looking for?", "data-main": true }),
    choice("Mode", "mode", [["auto"], ...Object.keys(about.modes).map((name) => [name])]),
    field("Budget", "budget", { type: "number", min: 1, max: 200000, placeholder: about.budget }),
    field("Parameters", "params", {
      placeholder: "KEY=VALUE",
      title: Object.entries(about.modes).map(([mode, names]) => `${mode}: ${names.join(", ") || "none"}`).join("\n"),
    }),
  ],

  list: async () => (await ask("sources")).map(({ name, handle, exit_code, captured }) => {
    // A long path is cut at its end, so the file's own name comes first.
    const [, folder, file = name] = name.match(/^(\S+)[/\\]([^/\\\s]+)$/) ?? [];
    const detail = [exit_code && `exit ${exit_code}`, folder ?? moment(captured * 1000)];
    return { title: file || handle, detail: detail.filter(Boolean).join(" · "), state: { source: handle } };
  }),

  async show({ source, question, mode, budget, params = "", line }) {
    if (!source) {
      return empty("Nothing has been sliced yet", "Enter a source above, or capture something and reload.",
        "ctxmode run -- pytest\nctxmode slice build.log");
    }
    const cut = await ask("slice", { source, question, mode, budget: budget && +budget, params: parameters(params) });
    return h("div", { class: "pair fills" }, await sourcePane(cut, +line), slicePane(cut));
  },
};
