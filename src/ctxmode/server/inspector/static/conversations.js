// A conversation's requests as they were sent. Other settings give a what-if of the chosen one, beside it.
import { chart, legend } from "./chart.js";
import {
  card,
  choice,
  count,
  empty,
  failure,
  field,
  h,
  hidden,
  jumpField,
  note,
  number,
  whatIfCard,
} from "./dom.js";
import { ask, go, link } from "./state.js";
import { LAYER_COLOURS, sentCard, triedCard, whyCard, windowFigures } from "./window.js";

const cacheBreak = (turn) => turn.number > 1 && turn.cache_break;

function column(turn) {
  const title = `Request ${turn.number}: ${count(turn.tokens, "token")}`;
  return {
    label: `request ${number(turn.number)}`,
    title: cacheBreak(turn) ? `${title}; the cache broke: ${cacheBreak(turn)}` : title,
    parts: Object.entries(turn.layers).map(([name, size]) => [LAYER_COLOURS[name], size]),
    flags: cacheBreak(turn) ? ["broke"] : [],
  };
}

function requestsCard({ turns, count: total, chosen }, state) {
  const first = turns[0].number;
  const last = turns.at(-1).number;
  function goTo(turn) {
    if (turn >= 1 && turn <= total) go(link("conversations", { ...state, turn }), { replace: true });
  }
  let selected = chosen.number;
  const plot = chart({
    name: "Requests",
    limit: Math.max(...turns.flatMap((turn) => [turn.budget, turn.tokens])),
    columns: turns.map(column),
    selected: selected - first,
    onselect(place) {
      if (first + place === selected) return;
      selected = first + place;
      goTo(selected);
    },
    onpast: (step) => goTo(step < 0 ? first - 1 : last + 1),
  });

  const pager = (text, turn, disabled) =>
    h("button", { type: "button", disabled, onclick: () => goTo(turn) }, text);
  const paging = turns.length < total && [
    pager("Earlier", first - 1, first === 1),
    pager("Later", last + 1, last === total),
    jumpField("Go to request", total, goTo),
  ];
  const meanCost = turns.reduce((sum, turn) => sum + turn.cost, 0) / turns.length;
  const layers = Object.entries(LAYER_COLOURS).filter(([name]) => turns.some((turn) => turn.layers[name]));
  const series = [...layers.map(([name, colour]) => [colour, name]), ["broke", "the cache broke"]];
  return card(
    "Tokens in each request",
    [h("small", {}, `mean cost ${number(meanCost)}`), paging],
    plot,
    legend(series),
  );
}

async function showUnrecorded(state) {
  const tried = await ask("window", state);
  return [
    note("No window of this conversation was recorded. This is what one would hold if it were built now."),
    h(
      "div",
      { class: "pair" },
      whyCard(tried, state.find, "Why, in the what-if"),
      triedCard(tried, state.find),
    ),
  ];
}

export default {
  action: "Show",
  lists: [["conversations", "Stored"]],
  needs: ["session"],
  fields: (about) => [
    field("User", "user"),
    field("Session", "session", { required: true }),
    choice("Mode", "mode", [["", "as sent"], ...about.windows.map((name) => [name])]),
    field("Budget", "budget", { type: "number", min: 1, placeholder: "as sent" }),
    field("System prompt", "system", { placeholder: "as sent" }),
    field("Price as", "model", { placeholder: "A model" }),
    field("Find a message", "find", { "data-main": true }),
    hidden("turn"),
  ],

  async show(state) {
    if (!state.session) {
      return empty(
        "No conversation is stored here",
        "Give a ContextManager a workspace, and each window that it builds is recorded.",
        'chat = ContextManager(workspace=Workspace(), user="u1")\nchat.add_message("user", "运费谁承担？")\nchat.build_context()',
      );
    }
    const page = await ask("turns", state);
    if (!page.count) return showUnrecorded(state);
    const { chosen } = page;
    let tried = null;
    if (state.mode || state.budget || state.system) {
      tried = await ask("window", { ...state, turn: chosen.number }).then(
        (answer) => triedCard(answer, state.find),
        (error) => whatIfCard(null, failure(error)),
      );
    }
    return [
      requestsCard(page, state),
      windowFigures(chosen, page.count),
      h(
        "div",
        { class: "panes flowing" },
        whyCard(chosen, state.find, "Why"),
        sentCard(chosen, state.find),
        tried,
      ),
    ];
  },
};
