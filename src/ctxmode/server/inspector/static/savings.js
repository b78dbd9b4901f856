// What a coding agent's transcripts cost, what would save most, and what ctxmode has saved.
import { chart, legend } from "./chart.js";
import { card, choice, empty, figures, h, note, number, percent, put, table } from "./dom.js";
import { ask } from "./state.js";

const SERIES = [
  ["c1", "sent", "sent"],
  ["c5", "read back", "read_back"],
  ["c3", "tools and briefs", "standing"],
  ["c4", "saved", "saved"],
];
const PERIODS = [
  [30, "30 days"],
  [7, "7 days"],
  [90, "90 days"],
  [366, "a year"],
];
const BILL_ROWS = 10;
const LEDGER_ROWS = 50;

const money = (usd) => usd.toLocaleString("en-US", { style: "currency", currency: "USD" });
const pair = (...cards) => h("div", { class: "pair" }, cards);

function dayChart(title, name, columns, ...below) {
  const chosen = h("small");
  const onselect = (at) => put(chosen, columns[at].title);
  return card(title, chosen, chart({ name, columns, selected: columns.length - 1, onselect }), below);
}

function costs(title, heading, lines, bill) {
  const bar = (usd) =>
    h("div", {
      class: "c1",
      style: { height: "4px", borderRadius: "2px", width: `${(100 * usd) / lines[0].usd}%` },
    });
  const rows = lines
    .slice(0, BILL_ROWS)
    .map(({ name, usd }) => [[name, bar(usd)], money(usd), percent(usd / bill.usd)]);
  return rows.length > 0 && card(title, null, table("numbers", [heading, "cost", "share"], rows));
}

function advice(bill) {
  const rows = bill.advice.map((item) => [
    [`${item.title}: `, h("code", { class: "ours" }, item.command), h("small", {}, item.caveat)],
    money(item.usd),
    percent(item.usd / bill.usd),
  ]);
  const aside = h("small", {}, "Each alone, replayed on your transcripts");
  return (
    rows.length > 0 &&
    card("What would have saved most", aside, table("numbers", ["remedy", "saving", "share"], rows))
  );
}

function billCards({ days, bill, parts }) {
  const { input, cache_write, cache_read, output } = bill.tokens;
  const context = input + cache_write + cache_read;
  const spent = new Map(bill.by.day.map(({ name, usd }) => [name, usd]));
  const columns = days.map((day) => {
    const usd = spent.get(day) ?? 0;
    return { label: day, parts: [["c1", usd]], title: `${day}: ${money(usd)}` };
  });
  return [
    figures([
      ["Cost at list prices", money(bill.usd)],
      ["Requests", number(bill.requests)],
      ["Input tokens", number(context)],
      ["Read from the cache", context ? percent(cache_read / context) : "–"],
      ["Output tokens", number(output)],
    ]),
    advice(bill),
    dayChart("Dollars a day", "Cost by day", columns),
    pair(costs("Where it went", "part", parts, bill), costs("By project", "project", bill.by.project, bill)),
    pair(
      costs("Costliest files", "file", bill.by.file, bill),
      costs("Costliest commands", "command", bill.by.command, bill),
    ),
  ];
}

function ledgerTable(by, totals) {
  const rows = totals
    .slice(0, LEDGER_ROWS)
    .map((row) => [row.name || "(none)", number(row.slices), number(row.would_send), number(row.saved)]);
  return card(`Saved by ${by}`, null, table("numbers", [by, "slices", "without ctxmode", "saved"], rows));
}

function ledgerCards(days, { total, by, usd }) {
  const known = new Map(by.day.map((row) => [row.name, row]));
  const columns = days.map((day) => {
    const sizes = SERIES.map(([kind, name, key]) => [kind, known.get(day)?.[key] ?? 0, name]);
    return {
      label: day,
      parts: sizes,
      title: `${day}: ${sizes.map(([, size, name]) => `${number(size)} ${name}`).join(", ")}`,
    };
  });
  return [
    figures([
      ["Tokens saved here", number(total.saved)],
      ["Their list price", usd === null ? "–" : money(usd)],
      ["Share saved", total.would_send ? percent(total.saved / total.would_send) : "–"],
      ["Without ctxmode", number(total.would_send)],
      ["With it, read-backs included", number(total.would_send - total.saved)],
      ["Slices", number(total.slices)],
    ]),
    dayChart("Tokens a day", "Days", columns, legend(SERIES)),
    pair(ledgerTable("tool", by.tool), ledgerTable("command", by.command)),
  ];
}

export default {
  action: "Refresh",
  fields: () => choice("Period", "days", PERIODS, { "data-main": true }),

  async show(state) {
    const answer = await ask("savings", state);
    const { days, bill, notes } = answer;
    if (!bill.requests && !bill.saved) {
      return empty(
        "Nothing was saved in this period",
        "The ledger fills as a coding agent's outputs are sliced. To set one up:",
        "ctxmode install claude-code",
      );
    }
    return [
      bill.requests > 0 && billCards(answer),
      notes.length > 0 && note(notes.join("\n")),
      bill.saved && ledgerCards(days, bill.saved),
    ];
  },
};
