"""A script's globs, compiled so that none can run away."""

from ctxmode.errors import BadInput
from ctxmode.text.expressions import MATCH_SECONDS


class Glob:
    """A glob such as "*.h", "src/**/*.{ts,tsx}" or "!*.md"."""

    def __init__(self, glob: str) -> None:
        import regex
        from wcmatch import glob as wcglob

        self._is_negated = glob.startswith("!")
        wanted = glob.removeprefix("!").removeprefix("./")
        forms = [wanted, wcglob.escape(wanted)]  # a name such as [id].tsx also stands for itself
        if wanted.endswith("/"):
            forms.append(f"{wanted}**")
        flags = wcglob.GLOBSTAR | wcglob.BRACE | wcglob.DOTGLOB | wcglob.MATCHBASE
        try:
            expressions, _ = wcglob.translate(forms, flags=flags)
            self._expression = regex.compile("|".join(expressions) or "^$")
        except Exception as error:  # its limit on braces has no public class
            raise BadInput(f"{glob!r:.80} is not a usable glob: {error}.") from None

    def matches(self, *names: str) -> bool:
        """Whether it takes a file that has all these names."""
        is_matched = any(self._expression.match(name, timeout=MATCH_SECONDS) for name in names)
        return is_matched != self._is_negated
