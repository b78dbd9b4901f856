"""The ledger as a report: its sums, and what they are worth in money."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from ctxmode.agents import ledger
from ctxmode.errors import NotFound
from ctxmode.models import prices

DEFAULT_GROUPINGS: tuple[ledger.Grouping, ...] = ("day", "tool", "command")
_COLUMNS = ("slices", "would_send", "sent", "read_back", "standing", "saved")
_COLUMN_WIDTH = 12
_USD_DIGITS = 6


class Savings(Struct):
    """What ctxmode saved, in all and by group."""

    total: ledger.Total
    by: dict[str, list[ledger.Total]]
    usd: float | None
    """The list price of that many input tokens. None if no entry names a listed model."""
    priced_as: list[str]

    def as_data(self) -> dict[str, object]:
        return {**asdict(self.total), "usd": self.usd, "priced_as": self.priced_as, "by": self.by}

    def as_text(self) -> str:
        if not any(self.by.values()):
            return "Nothing has been sliced in this workspace yet. `ctxmode doctor` checks the set-up."
        tables = {**self.by, "": [self.total]}
        longest_name = max(len(row.name) for rows in tables.values() for row in rows)
        parts = [_table(title, rows, name_width=longest_name + 2) for title, rows in tables.items()]
        return "\n\n".join([*parts, self.conclusion()])

    def conclusion(self) -> str:
        saved = f"Saved {self.total.saved:,} tokens"
        if self.usd is None:
            return f"{saved}. For money, name a listed model with `stats --model`."
        sign = "-" if self.usd < 0 else ""
        return f"{saved}: {sign}${abs(self.usd):,.4f} as input to {', '.join(self.priced_as)}."


def summarise(
    entries: Sequence[ledger.Entry], groupings: Sequence[ledger.Grouping], model: str | None = None
) -> Savings:
    """Sum and price some entries. One with no listed model is priced as the latest model that is listed.

    Args:
        entries: Oldest first.
        groupings: What to make a table by.
        model: Price every token as this model's.

    Raises:
        NotFound: The price list does not have `model`.
    """
    names = [model] if model else [entry.model for entry in reversed(entries) if entry.model]
    rates = _usd_per_token(names)
    if model and not rates:
        raise NotFound(
            f"The price list has no model named {model}. Use its API name, or upgrade genai-prices."
        )
    usd = None
    if rates:
        latest_rate = next(iter(rates.values()))
        amounts = [row.saved * rates.get(row.name, latest_rate) for row in ledger.totals(entries, "model")]
        usd = round(sum(amounts), _USD_DIGITS)
    return Savings(
        total=ledger.totals(entries)[0],
        by={grouping: ledger.totals(entries, grouping) for grouping in groupings},
        usd=usd,
        priced_as=list(rates),
    )


def _usd_per_token(models: list[str]) -> dict[str, float]:
    rates = {}
    for model in dict.fromkeys(models):
        listed = prices.rates(model)
        if listed:
            rates[model] = listed.input
    return rates


def _table(title: str, rows: list[ledger.Total], name_width: int) -> str:
    headings = [column.replace("_", " ").rjust(_COLUMN_WIDTH) for column in _COLUMNS]
    lines = [title.ljust(name_width) + "".join(headings)]
    for row in rows:
        cells = [f"{getattr(row, column):>{_COLUMN_WIDTH},}" for column in _COLUMNS]
        lines.append(row.name.ljust(name_width) + "".join(cells))
    return "\n".join(lines)
