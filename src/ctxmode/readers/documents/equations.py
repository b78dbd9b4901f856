"""Office's equations, written on one line: `1/4`, `x^2`, `√(a+b)`, `∑_(i=1)^n a_i`."""

import re
from xml.etree.ElementTree import Element

from ctxmode.readers.documents.office import value_of

_ATOM = re.compile(r"\d+(?:\.\d+)?|.|\([^()]*\)")
_LAYOUTS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "bar": "bar({e})",
}
_ARGUMENTS = ("num", "den", "e", "sub", "sup", "lim")
_SEPARATORS = {"eqArr": "; ", "mr": ", ", "oMathPara": "; "}
_CIRCUMFLEX = "\u0302"


def equation_text(element: Element | None) -> str:
    """The text of an `oMath` element, or of any part of one."""
    if element is None or element.tag.endswith("Pr") or element.tag in ("del", "moveFrom"):
        return ""
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag == "f" and value_of(element, "fPr/type") == "noBar":
        return f"{_argument(element, 'num')} choose {_argument(element, 'den')}"
    if tag in _LAYOUTS:
        return _LAYOUTS[tag].format_map({name: _argument(element, name) for name in _ARGUMENTS})
    if tag == "rad":
        degree = equation_text(element.find("deg"))
        radicand = _argument(element, "e")
        return f"{radicand}^(1/{_grouped(degree)})" if degree else f"√{radicand}"
    if tag == "nary":
        return _large_operator(element)
    if tag == "d":
        inside = _character(element, "dPr/sepChr", "|").join(_parts(element))
        return _character(element, "dPr/begChr", "(") + inside + _character(element, "dPr/endChr", ")")
    if tag == "func":
        argument = equation_text(element.find("e"))
        return equation_text(element.find("fName")) + (argument if argument[:1] == "(" else f"({argument})")
    if tag == "acc":
        return _argument(element, "e") + _character(element, "accPr/chr", _CIRCUMFLEX)
    if tag == "m":
        return f"[{'; '.join(_parts(element))}]"
    if tag in _SEPARATORS:
        return _SEPARATORS[tag].join(_parts(element))
    return _sequence(element)


def _sequence(element: Element) -> str:
    """A space keeps 2 and 1/4 from reading as 21/4, and x^2 and 3 as x^23."""
    text = ""
    follows_structure = False
    for child in element:
        part = equation_text(child)
        if not part:
            continue
        is_structure = child.tag in _LAYOUTS or child.tag == "rad"
        if (is_structure or follows_structure) and text[-1:].isalnum() and part[0].isalnum():
            text += " "
        text += part
        follows_structure = is_structure
    return text


def _large_operator(element: Element) -> str:
    text = _character(element, "naryPr/chr", "∫")
    for mark, name in (("_", "sub"), ("^", "sup")):
        limit = _argument(element, name)
        if limit:
            text += mark + limit
    return f"{text} {equation_text(element.find('e'))}"


def _parts(element: Element) -> list[str]:
    return [equation_text(child) for child in element if not child.tag.endswith("Pr")]


def _argument(element: Element, name: str) -> str:
    return _grouped(equation_text(element.find(name)))


def _grouped(text: str) -> str:
    return text if not text or _ATOM.fullmatch(text) else f"({text})"


def _character(element: Element, path: str, default: str) -> str:
    setting = element.find(path)
    return default if setting is None else setting.get("val", "")
