"""Show the tokens saved: what the host would have sent after its own cuts, less what ctxmode sent, less every
read-back, less its standing cost. Each token counts once, and a loss is shown as one.

Money is the list price of that many input tokens, for the model that the host named.
"""

from argparse import ArgumentParser, Namespace
from datetime import date
from typing import get_args

from msgspec.structs import asdict

from ctxmode.agents import ledger
from ctxmode.errors import NotFound
from ctxmode.interfaces.cli import common
from ctxmode.models.prices import price

_COLUMNS = ("slices", "would_send", "sent", "read_back", "standing", "saved")
_PRICED = 10_000  # tokens: a request small enough to be in no model's dearer tier


def day(spelt: str) -> date:
    return date.fromisoformat(spelt)  # argparse names this function in its error


def configure(parser: ArgumentParser) -> None:
    groupings = get_args(ledger.Grouping)
    parser.add_argument("--by", choices=groupings, help="one table (default: day, tool and command)")
    parser.add_argument("--since", type=day, metavar="YYYY-MM-DD", help="from this day on")
    parser.add_argument("--model", help="price every token as this model's")
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        entries = ledger.entries(workspace, str(args.since or ""))
    (total,) = ledger.totals(entries)
    tables = {by: ledger.totals(entries, by) for by in ([args.by] if args.by else ("day", "tool", "command"))}
    usd, priced_as = _money(entries, args.model)
    if args.json:
        return common.print_json({**asdict(total), "usd": usd, "priced_as": priced_as, "by": tables})
    if not entries:
        return print("Nothing has been sliced in this workspace yet. `ctxmode doctor` checks the set-up.")
    width = max(len(row.name) for rows in (*tables.values(), [total]) for row in rows) + 2
    for by, rows in {**tables, "": [total]}.items():
        print(f"{by:<{width}}" + "".join(f"{column.replace('_', ' '):>12}" for column in _COLUMNS))
        for row in rows:
            print(f"{row.name:<{width}}" + "".join(f"{getattr(row, column):>12,}" for column in _COLUMNS))
        print()
    if usd is None:
        print(f"Saved {total.saved:,} tokens. For money, name a listed model with --model.")
    else:
        money = f"{'-' * (usd < 0)}${abs(usd):,.4f}"
        print(f"Saved {total.saved:,} tokens: {money} as input to {', '.join(priced_as)}.")


def _money(entries: list[ledger.Entry], model: str | None) -> tuple[float | None, list[str]]:
    """What has no listed model of its own is priced as the latest one that is listed."""
    names = [model] if model else dict.fromkeys(entry.model for entry in reversed(entries) if entry.model)
    prices = {name: price(name.partition("[")[0], _PRICED) for name in names}
    rates = {name: cost / _PRICED for name, cost in prices.items() if cost is not None}
    if model and not rates:
        raise NotFound(
            f"The price list has no model named {model}. Use its API name, or upgrade genai-prices."
        )
    if not rates:
        return None, []
    usual = next(iter(rates.values()))
    usd = sum(row.saved * rates.get(row.name, usual) for row in ledger.totals(entries, "model"))
    return round(usd, 6), list(rates)
