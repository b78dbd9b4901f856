"""The bill as text, with bars. A name comes last on its line, so no width of it can upset a column."""

from ctxmode.agents.bill.report import Bill, Line

_BAR_CELLS = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"
_USD_WIDTH = 11
_ROWS = 10
_DAYS = 14
_CENT = 0.01


def render(bill: Bill) -> str:
    if not bill.requests:
        nothing = "No requests were found. Name transcripts of Claude Code, Codex or Pi: ctxmode bill PATH"
        return "\n".join([nothing, *notes(bill)])
    sections = [
        _summary(bill),
        _table("Where it went", part_lines(bill), bill),
        _table("By project", _folded(bill.by["project"]), bill),
        _table("By model", _folded(bill.by["model"]), bill),
        _table("Latest days", bill.by["day"][-_DAYS:], bill),
        _table("Costliest files", bill.by["file"], bill),
        _table("Costliest commands", bill.by["command"], bill),
        "\n".join(notes(bill)),
    ]
    if bill.saved:
        sections.append(f"ctxmode in this workspace: {bill.saved.conclusion()}")
    sections.append(_advice(bill))
    return "\n\n".join(filter(None, sections))


def part_lines(bill: Bill) -> list[Line]:
    """The parts that cost anything, the dearest first."""
    lines = [Line(part.replace("_", " "), usd) for part, usd in bill.parts.items() if usd]
    return sorted(lines, key=lambda line: -line.usd)


def notes(bill: Bill) -> list[str]:
    """A sentence for each thing that the totals leave out."""
    gaps = bill.gaps
    sentences = []
    if gaps.unpriced_models:
        sentences.append(f"Not priced, as the price list lacks them: {', '.join(gaps.unpriced_models)}.")
    if gaps.unreported_output_usd >= _CENT:
        amount = _money(gaps.unreported_output_usd)
        sentences.append(f"Not counted: about {amount} of output, whose usage was recorded before it ended.")
    if gaps.missing_subagents:
        sentences.append(
            f"Not counted: {_count(gaps.missing_subagents, 'subagent')} with no transcript here."
        )
    if gaps.skipped_rows:
        sentences.append(f"Skipped: {_count(gaps.skipped_rows, 'damaged or unknown row')}.")
    return sentences


def _summary(bill: Bill) -> str:
    tokens = bill.tokens
    return (
        f"{_money(bill.usd)} at list prices, for {_count(bill.requests, 'request')}"
        f" in {_count(bill.transcripts, 'transcript')}\n"
        f"Tokens: {tokens.input:,} input, {tokens.cache_write:,} cache write,"
        f" {tokens.cache_read:,} cache read, {tokens.output:,} output"
    )


def _advice(bill: Bill) -> str:
    if not bill.advice:
        return "No remedy would have saved anything on these transcripts."
    lines = ["What would have saved most (each alone: they overlap)"]
    for item in bill.advice:
        figures = _figures(item.usd, bill)
        indent = " " * len(figures)
        lines += [f"{figures}{item.title} ({item.host})", indent + item.caveat, f"{indent}$ {item.command}"]
    return "\n".join(lines)


def _table(title: str, lines: list[Line], bill: Bill) -> str:
    longest = max((line.usd for line in lines), default=0)
    if longest <= 0:
        return ""
    rows = [f"{_figures(line.usd, bill)}{_bar(line.usd / longest)}  {line.name}" for line in lines]
    return "\n".join([title, *rows])


def _folded(lines: list[Line]) -> list[Line]:
    rest = lines[_ROWS:]
    if len(rest) <= 1:
        return lines
    return [*lines[:_ROWS], Line(f"({len(rest):,} more)", sum(line.usd for line in rest))]


def _figures(usd: float, bill: Bill) -> str:
    return f"{_money(usd):>{_USD_WIDTH}} {usd / bill.usd:6.1%}  "


def _bar(share: float) -> str:
    cells, eighths = divmod(round(max(share, 0) * _BAR_CELLS * len(_EIGHTHS)), len(_EIGHTHS))
    return ("█" * cells + _EIGHTHS[eighths].strip()).ljust(_BAR_CELLS)


def _money(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= _CENT else f"${usd:.4f}"


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
