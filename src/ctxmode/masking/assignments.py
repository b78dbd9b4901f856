"""Finds the value that is given to a secret's name, and takes it to the end that its syntax gives."""

import re
from functools import cache

from ctxmode.masking.names import Secrecy
from ctxmode.masking.values import (
    is_expression,
    is_mixed,
    is_prose,
    is_scrambled,
    is_template,
    is_variable,
    may_be_secret,
)

Span = tuple[int, int]

# No more is read to judge a name, so that a long line full of names takes linear time.
_LOOK_BEHIND = 200
_LOOK_AHEAD = 300
_LONGEST_ELEMENT = 3000

_ESCAPE = r"(?:\\{3}|\\)?"  # of a quote in a string, or in a string in a string
_SIGN = rf"""(?x)
    (?P<pair>  # `name: X` and `value: …`, in YAML, JSON or XML
        (?: {_ESCAPE}["'] (?:,\s*+|\s++) | \s++ ) (?:{_ESCAPE}")? [vV]alue (?:{_ESCAPE}")? \ *[:=]\ * )
  | (?P<element> </(?:name|key)>\s*+<(?:value|string)> | (?:"|\ [\w:]++="[^"<>]*+")? > )
  | (?P<closer> {_ESCAPE}["']\]? | \] | \*\* | ` | </\w+> )?
    (?: (?P<type> (?::\ ?|\ ) &?(?:'static\ )? (?:[sS]tr(?:ing)?|Final|bytes) (?=\ =) )?
        [ \t]*+ (?!::|:\d+[:\s]|==+\s|(?<=\ ):\w)  # not a place in code, or a comparison
        (?P<operator> =>(?=\s|\\*["']) | [:?]=(?=[\s"']) | [=:：] )
        (?:\*\*(?=\ )|</\w+>)? [ \t]*+ (?:<(?:code|b|span)>)?
      | (?P<comma> (?<=["']) ,\ ? (?=\\*["']) )
      | (?P<words> \ (?:is|was|to):?\ | \ ?(?:设置|修改|重置|改|设)?[是为為][:：]?\ ? )
      | (?P<space> [ \t]++ )
      | (?P<call> \((?=["']) )
    )"""
_OPENING_QUOTE = rf"""(?x)
    (?: [bruN@] | br | rb | \[\]byte\( | Secret(?:Str)?\( )?
    ( "{{3}} | '{{3}} | {_ESCAPE}" | \\?' | [`“‘「] )"""
_ELEMENT_CONTENT = r"<!\[CDATA\[(.+?)\]\]>|\s*+([^<\n]*[^<\s])\s*+</"
_CLOSING_QUOTES = {"“": "”", "‘": "’", "「": "」"}
_STRING = r""""(?>(?:\\.|[^"\\])*)("?)|(?<![A-Za-z\d]{2})'(?>(?:\\.|[^'\\])*)('?)|`[^`]*+(`?)"""
# What a diff, grep, a numbered listing, a comment or a shell puts before a setting.
_SETTING_LEAD = r"""(?x)
    (?: \S+?[:-]\d+[:-] | [\w./-]+: (?=\S|\ \ |$) | \ *\d+[\t:→] )? [+<>-]?
    (?P<indent> \s* ) (?: [-*\#;]\ * | // \ * )?
    (?P<keyword> (?:export|set|ENV|ARG|declare\ -x)\ + | \$env: )?"""
_WORD = r"[!-~À-ɏ]+"  # Chinese text goes on without a space
_NEXT_PARAMETER = r"[;&,][A-Za-z][a-z]++(?:[_.-]?[A-Za-z][a-z]++){0,3}=|[;&][A-Z]{3,}=|&amp;|<br"
_NEXT_CONNECTION_PART = r";(?:[A-Z][a-z]{2,} ?)+(?:I[Dd])?=|;(?:UID|DATABASE|SERVER|PORT)="
_BLOCK = r"[|>][+-]?\r?\n(?P<indent> +)(?P<lines>[^\r\n]+(?:\r?\n(?P=indent)[^\r\n]+)*)"


def assigned_secret(text: str, name: Span, secrecy: Secrecy) -> Span | None:
    """Where the secret stands that is given to the name at this place, if there is one."""
    sign = _compiled(_SIGN).match(text, name[1], name[1] + _LOOK_AHEAD)
    if not sign:
        return None
    return _Assignment(text, name, sign, secrecy).secret()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


class _Assignment:
    """A name, the sign after it, and what stands before them on their line."""

    def __init__(self, text: str, name: Span, sign: re.Match[str], secrecy: Secrecy) -> None:
        self.text = text
        self.name = text[name[0] : name[1]]
        self.sign = sign
        self.start = sign.end()
        self.secrecy = secrecy

        behind = text[max(name[0] - _LOOK_BEHIND, 0) : name[0]]
        self.lead = re.split("[\n\r\0]", behind)[-1]
        self.is_line_cut = len(self.lead) == _LOOK_BEHIND
        # So long a line is likely to be JSON, whose strings a mask must not run out of.
        self.enclosing_quote = '"' if self.is_line_cut else _open_quote(self.lead)
        if self.enclosing_quote and self.name.startswith("n") and self.lead.endswith("\\"):
            self.name = self.name[1:]
            self.lead = ""
        elif self.enclosing_quote:
            self.lead = self.lead.rpartition("\\n")[2]
        if sign[0].startswith(self.enclosing_quote):  # the string held only the name
            self.enclosing_quote = ""
        self.setting = _compiled(_SETTING_LEAD).fullmatch(self.lead)

    def secret(self) -> Span | None:
        if self.sign["element"]:
            return self._element()
        self.secrecy = self._secrecy_in_place()
        if not self.secrecy:
            return None
        quote = _compiled(_OPENING_QUOTE).match(self.text, self.start)
        if quote and self._closes_a_string(quote):
            return None
        span = self._string(quote) if quote else None
        if span:
            return span if self._is_secret_string(self.text[span[0] : span[1]]) else None
        block = self.setting and _compiled(_BLOCK).match(self.text, self.start)
        if block:
            return block.span("lines") if may_be_secret(block["lines"][:_LOOK_AHEAD], self.secrecy) else None
        return self._bare()

    def _secrecy_in_place(self) -> Secrecy:
        """Only some signs surely give a value to the name. After the others, it has to look like a secret."""
        sign = self.sign
        if sign["operator"] == ":" and (self.lead.endswith("/") or self.name == "PASS"):
            return Secrecy.NONE  # /etc/passwd:root, or a test's result
        if sign["operator"] or sign["pair"]:
            return self.secrecy
        if sign["space"] and not sign["closer"] and self._is_argument():
            return self.secrecy
        if sign["space"] and self.name == "PASSWORD" and self.text.startswith("'", self.start):  # SQL
            return self.secrecy
        if sign["comma"] and re.search(r"""(?i)(?:define|set(?:property)?|put)\(["']$""", self.lead):
            return self.secrecy

        is_first_argument = bool(re.search(r"""\w\(["']$""", self.lead))
        if sign["comma"] and not (is_first_argument or self._is_argument()):  # a list of names
            return Secrecy.NONE
        may_be_ordinary_word = sign["space"] or sign["call"]
        least = Secrecy.PASSWORD if may_be_ordinary_word else Secrecy.KEY
        is_plain_name = self.secrecy >= least or not self.name.isascii()
        return Secrecy.IF_MIXED if is_plain_name else Secrecy.NONE

    def _is_argument(self) -> bool:
        return self.name.startswith("--") or self.lead.endswith(("ENV ", "setenv ", "setx "))

    def _element(self) -> Span | None:
        if not re.search(r"""(?:<|<\w+:|<name>|<key>|(?:name|key)=")$""", self.lead):
            return None
        content = _compiled(_ELEMENT_CONTENT).match(self.text, self.start, self.start + _LONGEST_ELEMENT)
        if not content or (self.enclosing_quote and re.search(r'"[,:\]}]', content[0])):
            return None  # it would run from one JSON string into another
        group = content.lastindex or 0
        return content.span(group) if may_be_secret(content[group], self.secrecy) else None

    def _closes_a_string(self, quote: re.Match[str]) -> bool:
        """As in `print("password: ", value, "!")`."""
        if self.sign["closer"] or self.sign["pair"]:
            return False
        if self.is_line_cut:
            return bool(_compiled(r"[\s,+:)\]}]").match(self.text, quote.end()))
        return quote[1] == self.enclosing_quote

    def _string(self, quote: re.Match[str]) -> Span | None:
        """The inside of the string that this quote opens, if it is closed."""
        is_in_json = self.enclosing_quote == '"' and quote[1] != '"'
        is_surely_string = len(quote[1]) > 1 or bool(self.sign["closer"])
        for pattern in _string_patterns(quote[1], is_in_json=is_in_json):
            inside = _compiled(pattern).match(self.text, quote.end())
            # `'a'b` is no string, but a bare value that begins with a quote.
            if inside and (is_surely_string or not _compiled(r".[^\W_]").match(self.text, inside.end())):
                return inside.span()
        return None

    def _is_secret_string(self, value: str) -> bool:
        value = value[:_LOOK_AHEAD]
        if re.search(r"^\s*[+,.%]\s|\s[+,.]\s*$", value):  # the code between two strings
            return False
        if self.sign["comma"] and re.fullmatch(r"[a-z_]*password\d?", value):  # the next field of a form
            return False
        if self.secrecy is Secrecy.KEY and not (self.name.isupper() or is_mixed(value)):
            return False
        return may_be_secret(value, self.secrecy)

    def _bare(self) -> Span | None:
        if re.search("[\"']", self.sign[0]):  # JSON or code, where only a number is data
            number = _compiled(r"\d{4,}(?=\s*[,}]|\r?$|\r?\n)").match(self.text, self.start)
            return number.span() if number and self.secrecy >= Secrecy.KEY else None
        if self.lead.endswith("${") and self.text.startswith("-", self.start):  # ${NAME:-default}
            self.start += 1

        rest = self._rest_of_line(_LOOK_AHEAD)
        value = self._bare_value(rest)
        if not value or not self._is_secret_word(value, rest):
            return None
        if len(value) >= _LOOK_AHEAD - 1:
            value = self._bare_value(self._rest_of_line(len(self.text), characters=r"\S"))
        return self.start, self.start + len(value)

    def _rest_of_line(self, limit: int, characters: str = r"[^\r\n\0]") -> str:
        """What follows the sign, up to the end of its line or of the string that it stands in."""
        pattern = f"{characters}*"
        if self.enclosing_quote:
            is_in_inner_string = self.is_line_cut or self.lead.count('\\"') % 2
            ending_escapes = 'nrt"' if is_in_inner_string else "nrt"
            escape = rf"\\(?![{ending_escapes}]|u00[01])."  # control characters end it too
            pattern = rf"(?>(?:{escape}|(?![\\{self.enclosing_quote}]){characters})*)"
        rest = _compiled(pattern).match(self.text, self.start, self.start + limit)
        return re.split(r"</[a-z]+>(?:\W|$)", rest[0], maxsplit=1)[0] if rest else ""

    def _bare_value(self, rest: str) -> str:
        word = _compiled(_WORD).match(rest)
        if not word:
            return ""
        value = word[0]
        if self.lead.endswith(("?", "&", "&amp;")):
            return re.split(r"""[&#"<>]|[)'.,]+$""", value)[0]
        if self.lead.rstrip().endswith(";") and self.sign[0] == "=":
            braced = re.match(r"\{.*?\}(?=;|$)", rest)  # as ODBC quotes
            return braced[0] if braced else re.split(r";(?=$|[A-Za-z][\w ]*(?:=|$))", value)[0]
        if self.setting and not re.search(_NEXT_CONNECTION_PART, rest):
            return value if self.sign["space"] else _whole_setting(value, rest)
        if self._is_argument():
            return value
        return re.split(_NEXT_PARAMETER, value)[0].rstrip(",;.)]}")

    def _is_secret_word(self, value: str, rest: str) -> bool:
        secrecy = self.secrecy
        is_environment = self.sign[0] == "=" and self.name.isupper()
        if is_environment and self.name.endswith("_TOKEN"):
            secrecy = Secrecy.KEY
        if not may_be_secret(value, secrecy) or is_template(rest) or self._is_code(value, rest):
            return False
        if self.sign["space"]:
            return self._is_secret_after_space(value, rest)
        if value.isdigit() and self.name.lower().endswith("token"):  # a count
            return False
        if (
            self.name.isupper() and self.sign[0] == " = " and re.fullmatch(r"\d{4,5}", value)
        ):  # an error's code
            return False
        if is_mixed(value) or is_environment:
            return True

        # Plain words are a secret only where nothing else could stand.
        if secrecy is Secrecy.KEY and not value.isalpha():  # `secret: my-tls-cert` names one
            return False
        after = rest[len(value) :]
        if not self.name.isascii():
            return not after.lstrip()[:1].isalpha()
        ends_line = bool(re.match(r"\s*$|\s+#", after))
        return self.sign[0] == "=" or (ends_line and bool(self.setting or self.sign["pair"]))

    def _is_secret_after_space(self, value: str, rest: str) -> bool:
        if not self._is_argument():  # a line of a config file, or else a sentence
            is_alone = bool(self.setting) and value == rest.rstrip()
            return (is_alone or is_scrambled(value)) and bool(re.search("[A-Za-z]", value))
        if re.fullmatch(r"--?[a-z-]+(?:=.*)?|[A-Z_]+", value):  # the next flag, or a usage line
            return False
        return is_mixed(value) or not is_prose(self.lead + rest)

    def _is_code(self, value: str, rest: str) -> bool:
        if is_expression(rest):
            return True
        expects_code = self._expects_code(rest, value)
        is_tight = self.sign[0] == "=" and not expects_code
        is_surely_data = is_tight or self.sign["space"] or self.sign["pair"]
        if is_surely_data and value.isalnum() and not rest.startswith((",", ")"), len(value)):
            return False
        return is_variable(rest, expects_code=expects_code)

    def _expects_code(self, rest: str, value: str) -> bool:
        """Code is indented with spaces around `=`, or stands in brackets."""
        if self.sign["type"] or self.sign["operator"] in (":=", "=>"):
            return True
        if re.search(r"[(,{] ?$|\b(?:let|const|var|if|return) $", self.lead):
            return True
        if self.sign["operator"] != "=":
            return False
        is_indented = bool(self.setting and self.setting["indent"] and not self.setting["keyword"])
        if self.sign[0] == "=":
            return is_indented and self.name.islower() and "-" not in self.lead and "-" not in self.name
        goes_on = bool(re.match(r" +[^\s#;]", rest[len(value) :]))
        return is_indented or goes_on or not self.setting or self.name.startswith(("self.", "this."))


def _whole_setting(first_word: str, rest: str) -> str:
    """A setting's value with its later words, unless they are a remark, code or a command."""
    whole = rest.partition(" #")[0].rstrip()
    if re.fullmatch(r"[a-z]+(?: [a-z\d]+){2,}", whole) and not is_prose(whole):
        return whole
    is_data = all(is_mixed(word) and word[0].isalnum() and "=" not in word for word in whole.split())
    return whole if is_data and whole.isascii() else first_word


def _open_quote(line: str) -> str:
    """The quote of the string that is still open at the end of this text, if one is."""
    strings = list(_compiled(_STRING).finditer(line))
    if strings and not any(strings[-1].groups()):
        return strings[-1][0][0]
    return ""


def _string_patterns(quote: str, *, is_in_json: bool) -> list[str]:
    """Patterns for the inside of a string, the likeliest first."""
    closing = re.escape(_CLOSING_QUOTES.get(quote, quote))
    if quote.startswith("\\"):  # a string in a string, whose own escapes are escaped again
        backslash = re.escape(quote[:-1] + "\\")
        return [rf'(?>(?:{backslash}(?:{backslash}|{closing})|(?!{closing})(?:\\.|[^"\\\n]))*)(?={closing})']
    other = r'[^"\\\n]' if is_in_json else r"[^\\\n]"
    # SQL and YAML double a quote, and a shell closes the string around it.
    quoted_quote = r"""''|'\\''|'"'"'|""" if quote == "'" else ""
    with_escapes = rf"(?>(?:{quoted_quote}(?!{closing})(?:\\.|{other}))*)(?={closing})"
    if is_in_json or quote == '"':
        return [with_escapes]
    return [with_escapes, rf"[^\n]*?(?={closing})"]  # where a backslash escapes nothing
