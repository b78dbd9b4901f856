import { chart, legend } from "./chart.js";
import { badge, card, choice, count, empty, field, figures, h, note, number, percent, put } from "./dom.js";
import { ask, link } from "./state.js";

const LAYERS = { tools: "c0", system: "c1", pinned: "c2", summary: "c3", session: "c4", recalled: "c5", knowledge: "c6" };
const message = (role, text, ...about) =>
  h("li", { class: role === "user" ? "user" : "" }, h("small", {}, h("b", {}, role), about), h("p", {}, text));
const messages = (items) => h("ol", { class: "messages" }, items);
const broke = (turn) => turn.number > 1 && turn.explanation.cache_break;

function fate(at, { messages, recalled, left_out }, isQuoted = false) {
  if (at >= messages) return badge("not said yet");
  if (recalled.some((one) => one.message === at)) return badge("recalled", "good");
  const gap = left_out.find(({ first, last }) => first !== null && first <= at && at <= last);
  if (!gap) return badge("in the window", "good");
  return [badge(gap.reason, "bad"), isQuoted && badge("these words were sent elsewhere", "good")];
}

function details(page, turn, find, model) {
  const why = turn.explanation;
  const quote = (at, ...about) => message(...page.messages[at], ` #${at + 1} `, about);
  const span = ({ first, last }) => (first === null ? "" : first === last ? `Message ${first + 1}: ` : `Messages ${number(first + 1)}–${number(last + 1)}: `);
  // A summary, or another message, can hold what was looked for.
  const isSent = find && turn.sent.some((at) => page.sent[at][1].toLowerCase().includes(find.toLowerCase()));
  const section = (title, ...body) => [h("h3", {}, title), body];
  const price = why.price === null ? model && ["Price", "model not listed"] : ["Price", `$${why.price.toFixed(5)}`];
  return [
    figures([
      ["Request", `${number(turn.number)} of ${number(page.count)}`],
      ["Tokens sent", `${number(why.tokens)} of ${number(why.budget)}`],
      ["From the cache", percent(why.cache_share)],
      ["Cost, in uncached tokens", number(turn.cost)],
      ...(price ? [price] : []),
    ]),
    h("div", { class: "pair" },
      card("Why", null, h("div", { class: "body" },
        find && section(`“${find}” is in ${count(page.found_count, "message")}`, messages(page.found.map((at) => quote(at, fate(at, why, isSent))))),
        section("Last message", messages(quote(why.messages - 1))),
        section("Cache", h("p", {}, broke(turn) ? `It broke after ${count(why.cached_tokens, "token")}: ${why.cache_break}.`
          : turn.number > 1 ? "All of the request before is repeated." : "This is the first request.")),
        section("Left out", why.left_out.length ? why.left_out.map((gap) => h("p", {}, `${span(gap)}${count(gap.tokens, "token")}, ${gap.reason}.`)) : h("p", {}, "Nothing.")),
        why.recalled.length > 0 && section(`Recalled: ${count(why.recalled.length, "message")}`,
          messages(why.recalled.map((one) => quote(one.message, badge(`${one.reason} · ${one.score.toFixed(2)}`, "good"))))),
        turn.evicted_count > 0 && section(`Evicted by this request: ${count(turn.evicted_count, "message")}`,
          messages(turn.evicted.map((at) => quote(at, fate(at, why))))))),
      card("What the model sees", null, legend(Object.entries(why.layers).filter(([, size]) => size).map(([name, size]) => [LAYERS[name], `${name} ${number(size)}`])),
        h("div", { class: "body" }, messages(turn.sent.map((at) => message(...page.sent[at])))))),
  ];
}

export default {
  action: "Replay",
  needs: "session",
  fields: (about) => [
    field("User", "user"),
    field("Session", "session", { required: true }),
    choice("Mode", "mode", [["", "as stored"], ...about.windows.map((name) => [name])]),
    field("Budget", "budget", { type: "number", min: 1, placeholder: "as stored" }),
    field("System prompt", "system"),
    field("Price as", "model", { placeholder: "A model" }),
    field("Find a message", "find", { "data-main": true }),
    h("input", { type: "hidden", name: "turn" }),
  ],

  list: async () => (await ask("conversations")).map(({ user, session, messages, updated }) => ({
    title: user ? `${user} / ${session}` : session,
    detail: `${count(messages, "message")} · ${new Date(updated * 1000).toLocaleDateString([], { dateStyle: "medium" })}`,
    state: { user, session },
  })),

  async show(state) {
    if (!state.session) {
      return empty("No conversation is stored here", "Give a ContextManager a workspace, and its windows can be replayed turn by turn.",
        'chat = ContextManager(workspace=Workspace(), user="u1")\nchat.add_message("user", "运费谁承担？")');
    }
    const page = await ask("turns", state), { turns } = page;
    if (!turns.length) return empty("Nothing to replay", "The model has not yet been due to answer in this conversation.");
    const [first, last] = [turns[0].number, turns.at(-1).number];
    const address = (turn) => link("conversations", { ...state, turn });
    const goTo = (turn) => turn >= 1 && turn <= page.count && (location.hash = address(turn));
    const detail = h("div", { class: "detail" });
    const { mode, budget } = turns[0].explanation;
    const plot = chart({
      name: "Requests",
      limit: Math.max(budget, ...turns.map((turn) => turn.explanation.tokens)),
      columns: turns.map((turn) => ({
        label: `request ${number(turn.number)}`,
        title: `Request ${turn.number}: ${count(turn.explanation.tokens, "token")}${broke(turn) ? `; the cache broke: ${broke(turn)}` : ""}`,
        parts: Object.entries(turn.explanation.layers).map(([name, size]) => [LAYERS[name], size]),
        flags: broke(turn) ? ["broke"] : [],
      })),
      selected: Math.min(+state.turn || last, last) - first,
      onselect(at) {
        put(detail, details(page, turns[at], state.find, state.model));
        // Only a choice on a page that is showing is remembered, so that a new message moves "the latest" on.
        if (!detail.isConnected) return;
        history.replaceState(null, "", address(turns[at].number));
        document.querySelector("[name=turn]").value = turns[at].number;
      },
      onpast: (step) => goTo(step < 0 ? first - 1 : last + 1),
    });
    const pager = (text, turn, disabled) => h("button", { type: "button", disabled, onclick: () => goTo(turn) }, text);
    const jump = h("input", {
      type: "number", min: 1, max: page.count, placeholder: "Go to request", "aria-label": "Go to request",
      onkeydown: (event) => event.key === "Enter" && jump.reportValidity() && goTo(+jump.value),
    });
    const used = Object.entries(LAYERS).filter(([name]) => turns.some((turn) => turn.explanation.layers[name]));
    const cost = turns.reduce((sum, turn) => sum + turn.cost, 0) / turns.length;
    return [
      card("Tokens in each request", [h("small", {}, `mean cost ${number(cost)}`), badge(mode),
        turns.length < page.count && [pager("Earlier", first - 1, first === 1), pager("Later", last + 1, last === page.count), jump]],
      plot, legend([...used.map(([name, kind]) => [kind, name]), ["broke", "the cache broke"]]),
      !page.from_start && note("This replay starts partway through a long conversation, so an eviction that was not stored may be a few turns off.")),
      detail,
    ];
  },
};
