"""Which of an index's fields a filter names, and which passages pass it."""

from collections.abc import Mapping

from ctxmode.ranking.filters import Filter
from ctxmode.ranking.postings import filter_term, values_of
from ctxmode.search.index import FACETS, facets
from ctxmode.search.view import View
from ctxmode.text.terms import fold
from ctxmode.types import Hit, Metadata, as_field

_NOT_FILTERS = ("text", "title")
_CHINESE_NAMES = {
    ("state", "status"): "状态 审批状态 审批结果",
    ("operator",): "操作人 操作者 操作员 审批人 审核人 处理人 经办人 办理人",
    ("attachment_type",): "附件类型 附件格式 附件",
    ("process",): "流程 流程编号 流程id 审批单 单号",
    ("step",): "步骤 节点 环节",
    ("author",): "作者",
    ("name",): "名称 名字 姓名",
    ("type",): "类型",
    ("category",): "分类 类别",
    ("tag", "tags"): "标签",
    ("level",): "级别 等级",
    ("date",): "日期",
    ("department",): "部门",
    ("user",): "用户",
    ("amount",): "金额",
    ("id",): "编号",
}
_ENGLISH_NAMES = {name: english for english, names in _CHINESE_NAMES.items() for name in names.split()}
_FACET_NAMES = {"种类": "kind", "模式": "mode", "路径": "path"}


def filter_in_question(view: View, where: Mapping[str, object], name: str, value: str) -> Filter:
    """What `name=value` asks for. It is only words if the index lacks that field, or `where` has it."""
    if name in where:
        return []
    facet = _FACET_NAMES.get(name, name)
    # `mode=fast` or `path=/usr/bin` in a question is not about our own facets.
    if facet == "path" and not value.startswith(("/", "~", "$")):
        return [(facet, value.removeprefix("./").rstrip("/"))]
    if facet in FACETS and (value in FACETS[facet] or view.having(filter_term(facet, value)).any()):
        return [(facet, value)]
    return [(field, value) for field in _fields_named(view, name)]


def filters_of(view: View, where: Mapping[str, object]) -> list[Filter]:
    """The filters that a caller gave as data. A name that the index does not know matches nothing."""
    filters = []
    for name, wanted in where.items():
        fields = _fields_named(view, name)
        if not fields or fold(name) in fields:
            fields = [name]
        filters.append([(field, value) for field in fields for value in values_of(as_field(wanted))])
    return filters


def terms_of(alternatives: Filter) -> list[int]:
    """The index's terms, any of which passes a filter."""
    return [filter_term(field, value) for field, value in alternatives]


def passes(hit: Hit, metadata: Metadata, filters: list[Filter]) -> bool:
    """Whether a hit passes every filter as it is now, whatever was indexed."""
    terms: set[int] = set()
    for field, values in (facets(metadata) | hit.fields).items():
        terms.update(filter_term(field, value) for value in values_of(values))
    return all(terms.intersection(terms_of(alternatives)) for alternatives in filters)


def _fields_named(view: View, name: str) -> list[str]:
    """The index's field of this name, and for a Chinese name the English fields that it stands for."""
    indexed = {fold(field) for field in view.state.fields}.difference(_NOT_FILTERS)
    name = fold(name)
    return [field for field in (*_ENGLISH_NAMES.get(name, ()), name) if field in indexed]
