"""What a question wants, told by its wording in English and Chinese."""

import re
from enum import Enum
from functools import cached_property


class Intent(Enum):
    """Each value is a verbose pattern for folded text. It is compiled when first used."""

    FAILURE = r"""
        \b(?: fail\w* | errors? | wrong | br[eo]a?k(?:en?|s)? | crash\w* | exceptions? | problems?
            | complain\w* | assertions? | red | die[ds]? )\b
        | 失败 | 错误 | 报错 | 出错 | 崩溃 | 异常 | 挂了 | [没不未]有?(?:通过|成功) | 问题
    """
    # Beside a word for failure, these name the whole job and not a part of it.
    WHOLE_JOB = r"""
        \b(?: builds? | tests? | runs? | jobs? | ci | commands? | scripts? | programs? | pipelines?
            | compil\w+ | went | go | cause[ds]? | root | reasons? )\b
        | 构建 | 编译 | 测试 | 用例 | 命令 | 脚本 | 程序 | 运行 | 原因 | 这次
    """
    TOTALS = r"""
        (?: how\ many | number\ of | total ) .* (?: tests | pass | fail | skip | errors | problems | warnings)
        | (?: 多少 | 几个 ) .* (?: 测试 | 用例 | 通过 | 失败 | 错误 | 问题 | 警告 )
        | (?: 测试 | 用例 ) .* (?: 多少 | 几个 )
    """
    LATEST = r"""
        \b(?: last | latest | newest | final(?:ly)? | most\ recent(?:ly)? | (?:log|output)\ ends? )\b
        | 最后 | 最新 | 最近 | 最终
    """
    EARLIEST = r"""
        \b(?: first | earliest | oldest | (?:log|output)\ (?:start|begin)s? )\b
        | 第一 | 首次 | 最早 | 最先 | 最初
    """
    GREATEST = r"""
        \b(?: (?:slow|long|larg|bigg|high|heavi)est | most\ expensive )\b
        | \bthe\ most\b (?!\ (?: recent | common | frequent | often | likely | important | serious | severe ))
        | 最[慢久长大高多贵耗]
    """
    LEAST = r"\b(?:fast|quick|short|small|low|cheap)est\b | 最[快短小低少] | 最便宜"
    DURATION = r"""
        \b(?: slow | fast | quick | long | time | took | latenc | duration )
        | [慢快久] | 耗时 | 时间 | 延迟
    """
    SIZE = r"\b(?: larg | big | small | heav | size | bytes | memory ) | 最[大小] | 大小 | 内存"
    NUMBER = r"""
        \bhow\ (?: many | much | long | large | big | fast | slow | often | old )\b
        | \b(?: when | versions? | ports? | size | limit | length | status | code | number | dates?
            | max\w* )\b
        | 多[少久大长] | 几 | 版本 | 端口 | 什么时候 | 哪[天年]
    """
    WHEN = r"""
        ^\W*when\b | how\ long | wh(?:at|ich)\ (?: year | month | day | date )
        | 什么时候 | 哪[天年] | 多久 | 几[月号]
    """
    # A sentence that asks something.
    ANSWER = r"""
        [?？]\W*$ | ^\W*(?: wh(?:at|en|ere|ich|o|y) | how | list | name | (?:tell|give|show)\ me )\b
        | 吗\W*$ | [呢么][^\w!！]*$ | 什么 | 多少 | 多久 | 哪 | 谁 | 怎[么样] | 如何 | 是不是 | 有没有
        | 几[个点号天月岁]
    """
    # Something that was said before.
    PAST = r"""
        \b(?: remind\ me | (?:you|to)\ (?:remember|recall) | earlier | previously | last\ time
            | (?:i|you|we)\ (?: said | told | mentioned | gave | discussed )
            | did\ (?:i|you|we)\ (?: say | tell | mention | give ) )\b
        | 刚才 | 刚刚 | 之前 | 先前 | 前面(?=[的说提那讲聊问你我]) | 上次 | 上回 | 曾经 | 记得
        | 说过 | 提到 | 提过 | 聊过 | 告诉过 | 最开始 | 一开始
    """
    # More about what the previous turn named.
    FOLLOW_UP = r"""
        ^\W*(?: and | but | so | then | also | (?:what|how)\ about | 那 | 还有 | 然后 )
        | \b(?: it | its | that | this | those | these | they | them | there | ones? | else
            | he | she | him )\b
        | 呢\W*$ | [这那][个些款种件家本部里样] | [它他她] | 第.[个种款件]
    """
    NEW_TOPIC = r"""
        \b(?: new | different | another | unrelated )\ (?: topic | question )\b
        | \b(?: chang\w+ | switch\w* )\ (?: of\ | the\ )? (?: topics? | subject )\b
        | 换个?话题 | 换个问题 | 另一个问题 | 另外一?件事 | 说点别的
    """

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches the words that show this intent."""
        return re.compile(self.value, re.VERBOSE | re.IGNORECASE)

    def is_in(self, text: str) -> bool:
        """Whether the text shows this intent."""
        return self.pattern.search(text) is not None
