// One window: its figures, its messages, and what became of those that it lacks.
import { legend } from "./chart.js";
import {
  badge,
  card,
  count,
  figures,
  h,
  highlighted,
  moment,
  note,
  number,
  percent,
  whatIfCard,
} from "./dom.js";

export const LAYER_COLOURS = {
  tools: "c0",
  system: "c1",
  pinned: "c2",
  summary: "c3",
  session: "c4",
  recalled: "c5",
  knowledge: "c6",
};
const PRICE_DIGITS = 5;

const paragraph = (text) => h("p", {}, text);
const section = (title, ...body) => [h("h3", {}, title), body];
const messageList = (items) => h("ol", { class: "messages" }, items);

function message([role, text], find, ...about) {
  const heading = h("small", {}, h("b", {}, role), about);
  return h("li", { class: role === "user" && "user" }, heading, paragraph(highlighted(text, [find])));
}

function fate(position, { messages, recalled, left_out }) {
  if (position >= messages) return { text: "not said yet" };
  if (recalled.some((quote) => !quote.session && quote.message === position))
    return { text: "recalled", kind: "good" };
  const gap = left_out.find(({ first, last }) => first !== null && first <= position && position <= last);
  if (gap) return { text: `left out: ${gap.reason}`, kind: "bad" };
  return { text: "in the window", kind: "good" };
}

function fateBadge(position, explanation) {
  const { text, kind } = fate(position, explanation);
  return badge(text, kind);
}

// A message can be cut before it is sent, and a summary can hold the words of one that was left out.
function verdict(shown) {
  return shown.is_found_sent
    ? badge("these words are in the window", "good")
    : badge("these words are not in the window", "bad");
}

function gapText({ first, last, tokens, reason }) {
  const size = `${count(tokens, "token")}, ${reason}.`;
  if (first === null) return size;
  if (first === last) return `Message ${number(first + 1)}: ${size}`;
  return `Messages ${number(first + 1)}–${number(last + 1)}: ${size}`;
}

function cacheText({ number: place, explanation }) {
  if (place === 1) return "This is the first request.";
  if (!explanation.cache_break) return "All of the request before is repeated.";
  return `It broke after ${count(explanation.cached_tokens, "token")}: ${explanation.cache_break}.`;
}

const partOfList = (listed, total) =>
  listed.length < total && note(`${number(listed.length)} of them are shown.`);

export function whyCard(shown, find, title) {
  const { explanation, found, evicted } = shown;
  const quote = (position, ...about) => message(shown.messages[position], find, ` #${position + 1} `, about);
  const quoteWithFate = (position) => quote(position, fateBadge(position, explanation));
  function recalledQuote({ message: position, reason, score, session }) {
    const why = badge(`${reason} · ${score.toFixed(2)}`, "good");
    return session
      ? message(["recalled", `Message ${position + 1} of ${session}.`], "", " ", why)
      : quote(position, why);
  }

  const sections = [];
  if (find) {
    const heading = `“${find}” is in ${count(shown.found_count, "message")}`;
    sections.push(
      section(
        heading,
        h("p", { class: "verdict" }, verdict(shown)),
        messageList(found.map(quoteWithFate)),
        partOfList(found, shown.found_count),
      ),
    );
  }
  if (explanation.messages)
    sections.push(section("Last message", messageList(quote(explanation.messages - 1))));
  if (shown.caller) sections.push(section("Cache", paragraph(cacheText(shown))));
  const gaps = explanation.left_out.map(gapText);
  sections.push(section("Left out", gaps.length ? gaps.map(paragraph) : paragraph("Nothing.")));
  if (explanation.recalled.length) {
    const heading = `Recalled: ${count(explanation.recalled.length, "message")}`;
    sections.push(section(heading, messageList(explanation.recalled.map(recalledQuote))));
  }
  if (evicted.length) {
    const heading = `Evicted by this request: ${count(shown.evicted_count, "message")}`;
    sections.push(
      section(heading, messageList(evicted.map(quoteWithFate)), partOfList(evicted, shown.evicted_count)),
    );
  }
  return card(title, null, h("div", { class: "body" }, sections));
}

function windowBody(shown, find) {
  const layers = Object.entries(shown.layers).filter(([, size]) => size);
  return [
    legend(layers.map(([name, size]) => [LAYER_COLOURS[name], `${name} ${number(size)}`])),
    h("div", { class: "body" }, messageList(shown.sent.map((sent) => message(sent, find)))),
  ];
}

export function sentCard(shown, find) {
  const about = h("small", {}, `${shown.caller} · ${moment(shown.at * 1000, "medium")}`);
  return card("What was sent", [about, badge(shown.explanation.mode)], windowBody(shown, find));
}

export function triedCard(shown, find) {
  const size = badge(`${number(shown.tokens)} of ${count(shown.budget, "token")}`);
  const gaps = shown.explanation.left_out.map(gapText);
  return whatIfCard(
    [badge(shown.explanation.mode), size, find && verdict(shown)],
    note(`Left out: ${gaps.join(" ") || "nothing."}`),
    windowBody(shown, find),
  );
}

export function windowFigures(shown, total) {
  const basis = shown.is_reported ? "reported" : "estimated";
  const pairs = [
    ["Request", `${number(shown.number)} of ${number(total)}`],
    ["Tokens sent", `${number(shown.tokens)} of ${number(shown.budget)}`],
    [`Tokens billed, ${basis}`, number(shown.charged_tokens)],
    [`From the cache, ${basis}`, percent(shown.cache_share)],
    ["Cost, in uncached tokens", number(shown.cost)],
  ];
  if (shown.model) {
    pairs.push([
      `Price on ${shown.model}`,
      shown.price === null ? "not listed" : `$${shown.price.toFixed(PRICE_DIGITS)}`,
    ]);
  }
  return figures(pairs);
}
