import { legend } from "./chart.js";
import { badge, card, count, empty, field, h, note } from "./dom.js";
import { ask, link } from "./state.js";

const COLOURS = ["c4", "c5", "c3", "c1", "c2", "c6", "c0"];

function highlighted(text, matched) {
  const words = matched.toSorted((a, b) => b.length - a.length);
  if (!words.length) return text;
  const any = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  return text.split(any).map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece));
}

export default {
  action: "Search",
  fields: () => [
    field("Query", "query", { placeholder: "Words, \"a phrase\" or field=value", required: true, "data-main": true }),
    field("Hits", "limit", { type: "number", min: 1, max: 200, placeholder: 10 }),
    field("Archive too", "archive", { type: "checkbox", value: "true" }),
  ],

  async show(state) {
    if (!state.query) {
      return empty("Search everything that is stored", "Each hit shows what every word added to its score. To add documents:", "ctxmode add docs/");
    }
    const { hits, matched, threshold } = await ask("search", state);
    if (!hits.length) return empty("Nothing matches", "Try other words, include the archive, or add what is missing:", "ctxmode add docs/");
    const terms = [...new Set(hits.flatMap((hit) => Object.keys(hit.parts)))];
    const colour = (term) => COLOURS[terms.indexOf(term) % COLOURS.length];
    const best = Math.max(...hits.map((hit) => hit.score));
    return [
      note(`${count(hits.length, "hit")}. A model that calls retrieve gets only those of relevance ${threshold} or more.`),
      hits.map((hit, number) => {
        const parts = Object.entries(hit.parts).sort((a, b) => b[1] - a[1]);
        const href = link("slices", { source: hit.handle, question: state.query, line: parseInt(hit.lines) });
        const isRelevant = hit.relevance >= threshold;
        return card(h("a", { href }, [...new Set([hit.id, hit.title])].filter(Boolean).join(" › ")),
          [h("small", {}, `lines ${hit.lines}`), badge(`score ${hit.score.toFixed(2)}`),
            badge(`relevance ${hit.relevance.toFixed(2)}${isRelevant ? "" : ", too low"}`, isRelevant ? "good" : "bad")],
          h("pre", { class: "passage", tabindex: 0 }, highlighted(hit.text.trimEnd(), matched[number])),
          h("div", { class: "score" }, parts.map(([term, part]) => h("i", { class: colour(term), title: term, style: { width: `${(100 * part) / best}%` } }))),
          legend(parts.map(([term, part]) => [colour(term), `${term} +${part.toFixed(2)}`])));
      }),
    ];
  },
};
