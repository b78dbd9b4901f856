"""The words that show what a sentence does: sets a rule, asks for something, or takes something back."""

import re

from ctxmode.text.terms import fold

CODE = re.compile(
    r"""
    (?<![A-Za-z0-9])
    (?=[\w\#@.-]{0,40}\d)                     # with a digit somewhere,
    [A-Za-z0-9][\w\#@.-]{3,40}[A-Za-z0-9]     # such as an order number
    """,
    re.ASCII | re.VERBOSE,
)
NUMBER = re.compile(
    r"""
    \d+(?:[.,:]\d+)*
    | (?!一[天点])[一二两三四五六七八九十百千万]+(?=[元块岁天周年月号点斤米人])   # before a unit
    """,
    re.VERBOSE,
)
NAME = re.compile(r"[A-Z](?<=[a-z] .)[a-z]+|《[^》]+》")  # a capital inside a sentence, or a title


def lowered(text: str) -> str:
    """Text as cues are matched in it: in lower case after a space, which is far quicker than a boundary."""
    return " " + (text.lower() if text.isascii() else fold(text))


class Cue:
    """Words in English and in Chinese, to look for in `lowered` text."""

    def __init__(self, *, english: str, chinese: str) -> None:
        self._english = re.compile(english)
        self._either = re.compile(f"{english}|{chinese}")

    def search(self, text: str) -> re.Match[str] | None:
        """Where the text first has them."""
        pattern = self._english if text.isascii() else self._either
        return pattern.search(text)


RULE = Cue(
    english=(
        r" (?:allerg\w+|intoleran\w+"
        r"|must(?!['’]ve| have been| have \w+ed| feel| be (?:so|an?|quite|\w+ing) |-)"
        r"|deadline|vegan|vegetarian|diabet\w+|pregnant|remember that"
        r"|from now on|please (?:always|never|do(?: not|n['’]t))|always (?:answer|reply|respond|use|write))\b"
    ),
    chinese=(
        "过敏|不耐受|必须|务必|一定要|不[能要吃喝许得][^太]|千万|别[再给发用放]|[禁忌]|记住|怀孕|患有|吃素|素食"
        "|(?:以后|今后|从现在起?)[请都只别]"
    ),
)
LIMIT = Cue(
    english=(
        r" (?:never|only|cannot|can['’]t(?! wait| believe)|budget|prefer|avoid|at (?:most|least)"
        r"|do(?: not|n['’]t)(?! (?:know|worry|think))|no (?:more|later)"
        r"|(?:have|has|there['’]s|there is|with) no)\b"
    ),
    chinese="不[可超想用含喜]|只[能要有用吃]|(?<![有久还])没有?[^关问事错办想什有]|预算|最[多少晚迟]|至少|以内",
)
IDENTITY = Cue(
    english=(
        r" (?:my \w+(?: \w+)? (?:is|are) |call me|i (?:live|work)|i(?:['’]m| am) (?:an? |from |\d)|address )"
    ),
    chinese=(
        r"我(?:叫|姓|是|家|住|在\w{1,10}(?:工作|上班|上学)|今年|来自|的\w{1,6}是)|我\w{1,5}叫|地址"
        "|生日(?!快乐|礼物|蛋糕|派对|[聚晚宴]会)"
    ),
)
REQUEST = Cue(
    english=(
        r" (?:i(?: want| need|['’]d like| would like|(?:['’]m| am) (?:trying|looking))|please|help me"
        r"|(?:can|could|would) you|how (?:do|can) i)\b"
    ),
    chinese="我[要想]|需要|[帮给替]我|请(?!问)|麻烦|申请|办理",
)
CHANGE = Cue(
    english=(
        r" (?:(?:scratch|strike|cancel|ignore|disregard|forget(?: about)?) (?:that|what i|my (?:last|earl))"
        r"|never ?mind|take (?:that|it) back|second thought|correction|i meant|should have said|i misspoke"
        r"|my (?:mistake|bad)|i was (?:wrong|mistaken)|(?:that['’]s|that is) (?:wrong|incorrect|not right)"
        r"|no longer|anymore|any more(?! \w+s\b)|after all|these days|nowadays|turns out|instead"
        r"|actually(?=,| i\b)"
        r"|chang(?:ed?|ing) (?:my|that|it|of plan|the)|(?:has|have|['’]s) changed|update (?:my|that|it|the)"
        r"|(?:change|switch|switched|moved|changed|rescheduled?) to|make (?:it|that)(?= (?:for |to )?\d)"
        r"|i(?:['’]ve| have)? (?:just )?(?:moved|quit|stopped|gave up)|(?:is|are|i(?:['’]m| am| can)?) now)\b"
    ),
    chinese=(
        "[改换][成为到用回]|改[一下了主口]|换[了个]|[更修]改|[更纠]正|变更|搬[到家去]|取消|作废|算了|收回|当我没说"
        "|[说记写搞弄填打发]错|不对|其实|不再|不是.{1,20}[，,]而?是|现在(?:可以|能|也|不|已经|是|住|用)|已经不"
        "|不[吃用要住].{0,6}了|又可以|以.{1,10}为准"
    ),
)
"""It says outright that something no longer holds."""
OBJECTION = Cue(
    english=(
        r"^ (?:no|nope|wait|sorry|oops)\b"
        r"| (?:actually|rather|(?:what|how) about(?! you)|(?<!one )another|(?<!each )other|else|different"
        r"|try|retry|change|make it(?! work| happen))\b"
    ),
    chinese=r"^ (?:不[，,是行要用]|等等|等一下|抱歉|不好意思)|还是|别的|其他|另外|[改换]",
)
"""It may turn down what has just been said."""
