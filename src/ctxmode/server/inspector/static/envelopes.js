import { badge, card, empty, field, h, moment, note, table } from "./dom.js";
import { ask, link } from "./state.js";

const short = (id) => id.slice(0, 12);
const value = (json) => h("code", {}, JSON.stringify(json));

// A flat list, since a family can be a chain a thousand deep.
function branches({ root, branches }, open) {
  const byId = new Map(branches.map((one) => [one.id, one])), rows = [], waiting = [[root, 0]];
  while (waiting.length) {
    const [id, depth] = waiting.pop(), branch = byId.get(id);
    rows.push(h("a", {
      href: link("envelopes", { id }), title: id, "aria-current": id === open && "true", "data-focus": id === open,
      style: { paddingLeft: `${0.75 + Math.min(depth, 12)}rem` },
    }, h("b", {}, depth ? "└ " : "", h("code", {}, short(id)), " ", branch.abandoned && badge("abandoned", "bad")),
    h("small", {}, branch.types.join(", ") || "no entities")));
    waiting.push(...branch.children.map((child) => [child, depth + 1]).reverse());
  }
  return h("div", { class: "tree" }, rows);
}

const changes = (id) => ({ type, field, history }) => history.toReversed().map((event, at) => [
  at === 0 && h("b", {}, field === type ? type : `${type}.${field}`),
  h(at ? "del" : "span", {}, event.removed ? badge("removed", "bad") : value(event.value)),
  [event.source, event.previous_source && h("small", {}, `over ${event.previous_source}`)],
  [`v${event.version}`, event.context_id !== id && h("small", {}, `in ${short(event.context_id)}`)],
  moment(event.timestamp, "medium"),
]);

export default {
  action: "Show",
  needs: "id",
  fields: () => field("Envelope", "id", { placeholder: "mcx-…", required: true, "data-main": true }),

  list: async () => (await ask("envelopes")).map(({ id, types }) => ({
    title: short(id),
    detail: types.join(", ") || "no entities",
    state: { id },
  })),

  async show({ id }) {
    if (!id) {
      return empty("No envelope is alive in this tenant", "Services make them through ctxmode serve, and by default they last five minutes.",
        'POST /v1/contexts\n{"entities": [{"type": "order", "data": {"state": "paid"}}]}');
    }
    const { tree, blame } = await ask("envelope", { id: (id = id.trim()) });
    const expiry = moment(tree.branches.find((one) => one.id === id).expires_at);
    return h("div", { class: "pair lopsided" },
      card("Tree", null, branches(tree, id)),
      card("Who set each field", h("small", {}, `expires ${expiry}`),
        blame.fields.length ? table("blame", ["Field", "Value", "Set by", "Version", "When"], blame.fields.flatMap(changes(id))) : note("It holds no entities."),
        !blame.complete && note("Older changes are no longer kept.")));
  },
};
