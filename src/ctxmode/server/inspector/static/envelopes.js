// An envelope's tree, and who set each of its fields.
import { badge, card, empty, field, h, moment, note, table } from "./dom.js";
import { ask, go, link } from "./state.js";

const SHORT_ID = 12; // characters
const DEEPEST_INDENT = 12;
const HEADINGS = ["Field", "Value", "Set by", "Version", "When"];

const short = (id) => id.slice(0, SHORT_ID);

function branchLink({ id, abandoned, types }, depth, isOpen) {
  const attributes = {
    href: link("envelopes", { id }),
    title: id,
    "aria-current": isOpen && "true",
    "data-focus": isOpen,
    style: { paddingLeft: `${0.75 + Math.min(depth, DEEPEST_INDENT)}rem` },
  };
  const name = h(
    "b",
    {},
    depth > 0 && "└ ",
    h("code", {}, short(id)),
    " ",
    abandoned && badge("abandoned", "bad"),
  );
  return h("a", attributes, name, h("small", {}, types.join(", ") || "no entities"));
}

// A flat list, since a family can be a chain a thousand deep.
function treeCard({ root, branches }, openId) {
  const byId = new Map(branches.map((branch) => [branch.id, branch]));
  const links = [];
  const waiting = [[root, 0]];
  while (waiting.length) {
    const [id, depth] = waiting.pop();
    const branch = byId.get(id);
    links.push(branchLink(branch, depth, id === openId));
    waiting.push(...branch.children.toReversed().map((child) => [child, depth + 1]));
  }
  return card("Tree", null, h("div", { class: "tree" }, links));
}

function valueOf(event, isExpired) {
  if (event.removed) return badge("removed", "bad");
  return isExpired ? "expired" : h("code", {}, JSON.stringify(event.value));
}

function changeRows({ type, field, history }, blame) {
  return history.toReversed().map((event, place) => {
    const isLatest = place === 0;
    return [
      isLatest && h("b", {}, field === type ? type : `${type}.${field}`),
      h(isLatest ? "span" : "del", {}, valueOf(event, blame.expired)),
      [event.source, event.previous_source && h("small", {}, `over ${event.previous_source}`)],
      [`v${event.version}`, event.context_id !== blame.id && h("small", {}, `in ${short(event.context_id)}`)],
      moment(event.timestamp, "medium"),
    ];
  });
}

function blameCard(blame, tree) {
  const branch = tree?.branches.find(({ id }) => id === blame.id);
  const expiry = branch ? `expires ${moment(branch.expires_at)}` : "expired";
  const rows = blame.fields.flatMap((history) => changeRows(history, blame));
  return card(
    "Who set each field",
    h("small", {}, expiry),
    rows.length ? table("blame", HEADINGS, rows) : note("It holds no entities."),
    !blame.complete && note("Older changes are no longer kept."),
  );
}

let ownTenant = "";

export default {
  action: "Show",
  lists: [["envelopes", "Living"]],
  needs: ["id"],

  fields(about) {
    ownTenant = about.tenant;
    return field("Envelope", "id", {
      placeholder: "Its id, or the start of it",
      required: true,
      "data-main": true,
    });
  },

  async show(state, fill) {
    if (!state.id) {
      return empty(
        "No envelope is alive in this tenant",
        "Services make them through ctxmode serve, and by default they last five minutes.",
        'POST /v1/contexts\n{"entities": [{"type": "order", "data": {"state": "paid"}}]}',
      );
    }
    const { id, tenant, tree, blame } = await ask("envelope", { id: state.id });
    const isWanted = fill({ ...state, id });
    if (isWanted && tenant !== (state.tenant ?? ownTenant)) {
      go(link("envelopes", { tenant, id }), { replace: true });
    }
    if (!tree) return blameCard(blame);
    return h("div", { class: "pair lopsided" }, treeCard(tree, id), blameCard(blame, tree));
  },
};
