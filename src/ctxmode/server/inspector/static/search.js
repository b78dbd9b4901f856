// Hits, each with what every term added to its score.
import { legend } from "./chart.js";
import { badge, card, count, empty, field, h, highlighted, note } from "./dom.js";
import { ask, link } from "./state.js";

const COLOURS = ["c4", "c5", "c3", "c1", "c2", "c6", "c0"];
const DEFAULT_HITS = 10;
const MOST_HITS = 200;

function hitCard(hit, matched, { query, threshold, best, colourOf }) {
  const href = link("slices", { source: hit.handle, question: query, line: parseInt(hit.lines) });
  const title = [...new Set([hit.id, hit.title])].filter(Boolean).join(" › ");
  const relevance = `relevance ${hit.relevance.toFixed(2)}`;
  const about = [
    h("small", {}, `lines ${hit.lines}`),
    badge(`score ${hit.score.toFixed(2)}`),
    hit.relevance >= threshold ? badge(relevance, "good") : badge(`${relevance}, too low`, "bad"),
  ];
  const parts = Object.entries(hit.parts).sort(([, a], [, b]) => b - a);
  const bar = ([term, part]) =>
    h("i", { class: colourOf(term), title: term, style: { width: `${(100 * part) / best}%` } });
  return card(
    h("a", { href }, title),
    about,
    h("pre", { class: "passage", tabindex: 0 }, highlighted(hit.text.trimEnd(), matched)),
    h("div", { class: "score" }, parts.map(bar)),
    legend(parts.map(([term, part]) => [colourOf(term), `${term} +${part.toFixed(2)}`])),
  );
}

export default {
  action: "Search",
  fields: () => [
    field("Query", "query", {
      placeholder: 'Words, "a phrase" or field=value',
      required: true,
      "data-main": true,
    }),
    field("Hits", "limit", { type: "number", min: 1, max: MOST_HITS, placeholder: DEFAULT_HITS }),
    field("Archive too", "archive", { type: "checkbox", value: "true" }),
  ],

  async show(state) {
    if (!state.query) {
      return empty(
        "Search everything that is stored",
        "Each hit shows what every word added to its score. To add documents:",
        "ctxmode add docs/",
      );
    }
    const { hits, matched, threshold } = await ask("search", state);
    if (!hits.length) {
      return empty(
        "Nothing matches",
        "Try other words, include the archive, or add what is missing:",
        "ctxmode add docs/",
      );
    }
    const terms = [...new Set(hits.flatMap((hit) => Object.keys(hit.parts)))];
    const search = {
      query: state.query,
      threshold,
      best: Math.max(...hits.map((hit) => hit.score)),
      colourOf: (term) => COLOURS[terms.indexOf(term) % COLOURS.length],
    };
    return [
      note(
        `${count(hits.length, "hit")}. For retrieve, those of relevance ${threshold} or more count as relevant.`,
      ),
      hits.map((hit, place) => hitCard(hit, matched[place], search)),
    ];
  },
};
