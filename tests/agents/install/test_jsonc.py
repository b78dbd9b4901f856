import json

from hypothesis import given
from hypothesis import strategies as st

from ctxmode.agents.install import jsonc

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"/\\*,}中', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3)
    ),
)


GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", " // a, }\n", "/* ] */", " /* a */\n\n"])


@given(st.dictionaries(st.text("ab", max_size=2), VALUES, max_size=3), GAPS, GAPS, st.booleans(), VALUES)
def test_removing_undoes_adding(values, first, last, trailing, added):
    text = (
        "{"
        + first
        + json.dumps(values, indent=1)[1:-1].rstrip()
        + "," * (trailing and bool(values))
        + last
        + "}"
    )
    longer = jsonc.add(text, (), "ours", added)
    assert jsonc.loads(longer) == values | {"ours": added}
    assert jsonc.remove(longer, (), "ours") == text
    for key in values:
        assert jsonc.loads(jsonc.remove(longer, (), key)).keys() == values.keys() - {key} | {"ours"}
