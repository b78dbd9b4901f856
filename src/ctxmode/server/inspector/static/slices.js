// A slice as it was sent, beside its source. Other settings give a what-if, beside both.
import {
  badge,
  card,
  choice,
  count,
  empty,
  failure,
  field,
  h,
  hidden,
  moment,
  note,
  number,
  whatIfCard,
} from "./dom.js";
import { sourcePane } from "./source.js";
import { ask } from "./state.js";

const GAP = /^\s*\[… .*\]$/;
const BEFORE_PARAMETER = /\s+(?=[\w-]+=)/;
const PARAMETER = /^([\w-]+)=(.*)$/;
const LARGEST_BUDGET = 200000;
let offeredModes = [];

function parameters(text) {
  const parsed = {};
  for (const pair of text.trim().split(BEFORE_PARAMETER).filter(Boolean)) {
    const [, key, value] = pair.match(PARAMETER) ?? [];
    if (!key) throw new Error(`Write parameters as KEY=VALUE, with spaces between, not “${pair}”.`);
    parsed[key] = value;
  }
  return parsed;
}

const written = (pairs) =>
  pairs
    .map(([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" ");

// What the form holds for a record.
function settingsOf(record) {
  return {
    source: record.handle,
    question: record.question.replace(/\s+/g, " "),
    mode: offeredModes.includes(record.mode) ? record.mode : "auto",
    budget: String(record.budget || ""),
    params: written(Object.entries(record.arguments.params ?? {})),
  };
}

function sliceBody(cut, name) {
  const lines = cut.text.split("\n").map((line, place) => {
    const isHeader = place === 0 && cut.handle && line.includes(cut.handle);
    return isHeader || GAP.test(line) ? h("span", { class: "ours" }, `${line}\n`) : `${line}\n`;
  });
  const unlisted = cut.omitted_count - cut.omitted.length;
  const omitted = [...cut.omitted, unlisted && `and ${number(unlisted)} more`].filter(Boolean);
  return [
    h("pre", { class: "slice scrolls", tabindex: 0, role: "region", "aria-label": name }, lines),
    omitted.length > 0 && note(`Left out: ${omitted.join(", ")}`),
  ];
}

function badges(cut) {
  const size = cut.tokens > 0 && badge(`${number(cut.tokens)} of ${count(cut.budget, "token")}`, "good");
  return [badge(cut.mode), size];
}

function recordCard(record) {
  const { params, is_hint, ...others } = record.arguments;
  const question = record.question && `“${record.question}”`;
  const about = [
    record.caller,
    moment(record.at * 1000, "medium"),
    question,
    written(Object.entries(others)),
  ];
  return card(
    "What was sent",
    badges(record),
    sliceBody(record, "Slice"),
    note(about.filter(Boolean).join(" · ")),
  );
}

const triedCard = (cut) => whatIfCard(badges(cut), sliceBody(cut, "What if"));

function cutAgain({ source, record, question, mode, budget, params = "" }) {
  return ask("slice", {
    source,
    record,
    question,
    mode,
    budget: Number(budget) || null,
    params: parameters(params),
  });
}

async function showSource(state) {
  const cut = await cutAgain({ ...state, record: "" });
  const source = await sourcePane(cut, "kept by the what-if", Number(state.line));
  return h("div", { class: "panes" }, source, triedCard(cut));
}

async function showRecord(state, fill) {
  const record = await ask("record", { id: state.record });
  const settings = settingsOf(record);
  if (!state.tried) fill({ ...state, ...settings });
  const isChanged = (key) => (state[key] ?? "") !== settings[key];
  if (state.tried && isChanged("source")) return showSource(state);

  let tried = null;
  if (state.tried && Object.keys(settings).some(isChanged)) {
    tried = await cutAgain(state).then(triedCard, (error) => whatIfCard(null, failure(error)));
  }
  const source = record.handle && (await sourcePane(record, "sent", Number(state.line)));
  return h("div", { class: "panes" }, source, recordCard(record), tried);
}

export default {
  action: "What if",
  lists: [
    ["sent", "Sent"],
    ["sources", "Stored"],
  ],
  needs: ["record", "source"],

  fields(about) {
    offeredModes = Object.keys(about.modes);
    const help = Object.entries(about.modes).map(([mode, names]) => `${mode}: ${names.join(", ") || "none"}`);
    return [
      field("Source", "source", { placeholder: "A path, handle or URL" }),
      field("Question", "question", { placeholder: "What are you looking for?", "data-main": true }),
      choice(
        "Mode",
        "mode",
        ["auto", ...offeredModes].map((name) => [name]),
      ),
      field("Budget", "budget", { type: "number", min: 1, max: LARGEST_BUDGET, placeholder: about.budget }),
      field("Parameters", "params", { placeholder: "KEY=VALUE", title: help.join("\n") }),
      hidden("record"),
      hidden("tried", "1"),
    ];
  },

  show(state, fill) {
    if (state.record) return showRecord(state, fill);
    if (state.source) return showSource(state);
    return empty(
      "Nothing has been sent yet",
      "Each slice that goes out is recorded here. To try one, enter a source above.",
      "ctxmode run -- pytest\nctxmode slice build.log",
    );
  },
};
