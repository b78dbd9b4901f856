"""The built-in words for changes. Settings add to them."""

import re
from collections.abc import Iterator

TEMPLATES = {
    "en": {
        "replace": "{owner}: {property} from {old} to {new}",
        "set": "{owner}: {property} set to {new}",
        "unset": "{owner}: {property} removed (was {old})",
        "add": "{owner}: added {new} to {property}",
        "remove": "{owner}: removed {old} from {property}",
        "move": "{owner}: moved {new} in {property} from position {from} to {to}",
        "transfer": "{owner}: moved {new} from {from} to {property}",
        "rename": "{owner}: {from} renamed to {property}",
        "copy": "{owner}: {property} copied from {from}",
        "delete": "{owner}: {property} removed",
    },
    "zh": {
        "replace": "将{owner}的{property}从{old}调整为{new}",
        "set": "将{owner}的{property}设为{new}",
        "unset": "删除{owner}的{property}（原为{old}）",
        "add": "在{owner}的{property}中添加{new}",
        "remove": "从{owner}的{property}中删除{old}",
        "move": "将{owner}的{property}中的{new}从第{from}位移到第{to}位",
        "transfer": "将{new}从{from}移到{owner}的{property}中",
        "rename": "将{owner}的{from}改名为{property}",
        "copy": "将{from}复制为{owner}的{property}",
        "delete": "删除{owner}的{property}",
    },
}

# Each row: the paths that it names, English, Chinese, and a number's unit. Paths leave out list positions.
_PROPERTIES = (
    ("cornerRadius borderRadius", "corner radius", "圆角半径", "px"),
    ("fixedRadius rectangleCornerRadii", "corner radius", "圆角半径", "px"),
    ("fontSize MSAttributedStringFontAttribute.attributes.size", "font size", "字号", "px"),
    ("fontFamily", "font", "字体", ""),
    ("fontWeight", "font weight", "字重", ""),
    ("lineHeightPx", "line height", "行高", "px"),
    ("letterSpacing", "letter spacing", "字间距", "px"),
    ("textAlignHorizontal textAlign", "text alignment", "对齐方式", ""),
    ("characters attributedString.string", "text", "文字", ""),
    ("fills.color", "fill", "填充色", ""),
    ("fills", "fills", "填充", ""),
    ("strokes.color borders.color borderColor", "border colour", "描边颜色", ""),
    ("strokes borders", "borders", "描边", ""),
    ("strokeWeight borders.thickness borderWidth", "border width", "描边宽度", "px"),
    ("backgroundColor", "background", "背景色", ""),
    ("color", "color", "颜色", ""),
    ("opacity", "opacity", "不透明度", ""),
    ("visible isVisible", "visibility", "可见性", ""),
    ("rotation", "rotation", "旋转角度", ""),
    ("effects shadows", "effects", "效果", ""),
    ("itemSpacing", "gap", "间距", "px"),
    ("layoutMode", "layout direction", "布局方向", ""),
    ("paddingLeft", "left padding", "左内边距", "px"),
    ("paddingRight", "right padding", "右内边距", "px"),
    ("paddingTop", "top padding", "上内边距", "px"),
    ("paddingBottom", "bottom padding", "下内边距", "px"),
    ("absoluteBoundingBox.width frame.width style.width", "width", "宽度", "px"),
    ("absoluteBoundingBox.height frame.height style.height", "height", "高度", "px"),
    ("absoluteBoundingBox.x frame.x", "x", "横坐标", "px"),
    ("absoluteBoundingBox.y frame.y", "y", "纵坐标", "px"),
    ("width", "width", "宽度", ""),
    ("height", "height", "高度", ""),
    ("children layers", "children", "子元素", ""),
    ("name", "name", "名称", ""),
)  # fmt: skip
_WORD_START = re.compile("(?<=[a-z])(?=[A-Z])")


def _spellings(paths: str) -> Iterator[str]:
    """Each path as fontSize, font_size and font-size."""
    for path in paths.split():
        yield path
        yield _WORD_START.sub("_", path).lower()
        yield _WORD_START.sub("-", path).lower()


PROPERTIES = {
    "en": {path: english for paths, english, _, _ in _PROPERTIES for path in _spellings(paths)},
    "zh": {path: chinese for paths, _, chinese, _ in _PROPERTIES for path in _spellings(paths)},
}
UNITS = {path: unit for paths, _, _, unit in _PROPERTIES if unit for path in _spellings(paths)}
WHOLE = {"en": "document", "zh": "文档"}
CONTENT = {"en": "content", "zh": "内容"}
