import { chart, legend } from "./chart.js";
import { card, choice, empty, figures, h, number, percent, put, table } from "./dom.js";
import { ask } from "./state.js";

const SERIES = [["c1", "sent", "sent"], ["c5", "read back", "read_back"], ["c3", "tools and briefs", "standing"], ["c4", "saved", "saved"]];

const breakdown = (by, rows) => card(`By ${by}`, null, table("numbers", [by, "slices", "without ctxmode", "saved"],
  rows.slice(0, 50).map((row) => [row.name || "(none)", number(row.slices), number(row.would_send), number(row.saved)])));

export default {
  action: "Refresh",
  fields: () => choice("Period", "days", [[30, "30 days"], [7, "7 days"], [90, "90 days"], [366, "a year"]], { "data-main": true }),

  async show(state) {
    const { days, total, by } = await ask("savings", state);
    if (!by.day.length) {
      return empty("Nothing was saved in this period", "The ledger fills as a coding agent's outputs are sliced. To set one up:", "ctxmode install claude-code");
    }
    const known = new Map(by.day.map((row) => [row.name, row]));
    const columns = days.map((day) => {
      const sizes = SERIES.map(([kind, name, key]) => [kind, known.get(day)?.[key] ?? 0, name]);
      return { label: day, parts: sizes, title: `${day}: ${sizes.map(([, size, name]) => `${number(size)} ${name}`).join(", ")}` };
    });
    const chosen = h("small");
    return [
      figures([
        ["Tokens saved", number(total.saved)],
        ["Share saved", total.would_send ? percent(total.saved / total.would_send) : "–"],
        ["Without ctxmode", number(total.would_send)],
        ["With it, read-backs included", number(total.would_send - total.saved)],
        ["Slices", number(total.slices)],
      ]),
      card("Tokens a day", chosen,
        chart({ name: "Days", columns, selected: days.length - 1, onselect: (at) => put(chosen, columns[at].title) }),
        legend(SERIES)),
      h("div", { class: "pair" }, breakdown("tool", by.tool), breakdown("command", by.command)),
    ];
  },
};
