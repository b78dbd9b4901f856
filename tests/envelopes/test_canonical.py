import json
import subprocess

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.envelopes.canonical import canonical
from ctxmode.envelopes.signing import sign, verify
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.types import NewEntity, NewEnvelope, Writer
from ctxmode.errors import BadInput, TooLarge
from tests.server.running import NODE_MODULES, ROOT
from tests.servers import program

EXAMPLES = ROOT / "examples" / "services"
scalars = (
    st.none()
    | st.booleans()
    | st.text()
    | st.integers(1 - 2**53, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


@given(values)
def test_it_agrees_with_another_implementation_and_survives_a_round_trip(value):
    assert canonical(value) == rfc8785.dumps(value)
    assert canonical(json.loads(canonical(value))) == canonical(value)


@given(values)
def test_whatever_is_stored_is_served_as_it_was_and_verifies(workspace, value):
    envelopes = Envelopes(workspace)
    served = json.loads(envelopes.create(NewEnvelope([NewEntity(type="x", data=value)]), Writer()))
    assert canonical(envelopes.verify(served).get("x").data) == canonical(value)


@pytest.mark.parametrize("value", [2**53 + 1, 10**400, float("nan"), "\ud800", {"\ud800": 1}, {1: 2}, b"x"])
def test_what_json_cannot_carry_is_refused(value):
    with pytest.raises(BadInput):
        canonical(value)


def test_nesting_has_a_limit():
    canonical(json.loads("[" * 32 + "]" * 32))
    with pytest.raises(TooLarge):
        canonical(json.loads("[" * 33 + "]" * 33))


def test_the_published_vectors():
    published = json.loads((EXAMPLES / "vectors.json").read_text(encoding="utf-8"))
    for vector in published["vectors"]:
        envelope = vector["envelope"]
        unsigned = canonical({name: value for name, value in envelope.items() if name != "signature"})
        assert unsigned.decode() == vector["canonical"]
        assert (sign(published["keys"][envelope["key_id"]], unsigned) == envelope["signature"]) == vector[
            "valid"
        ]
        if vector["valid"]:
            assert verify(envelope, published["keys"], now=published["now"]).id == envelope["id"]


def test_node_verifies_the_vectors_and_freshly_served_envelopes(require, workspace, tmp_path):
    envelopes = Envelopes(workspace)
    data = {"€": 1e21, "😀": [0.1, -0.0, 1.0, 1e-7, 1e20], "\ufb33": '\x00\x7f\u2028"', "10": 1, "9": None}
    served = json.loads(envelopes.create(NewEnvelope([NewEntity(type="订单", data=data)]), Writer()))
    keys = {key.id: key.secret for key in envelopes.ring.current()}
    vectors = [{"envelope": served, "valid": True}, {"envelope": served | {"ttl_ms": 1}, "valid": False}]
    (tmp_path / "fresh.json").write_text(json.dumps({"keys": keys, "vectors": vectors}))
    require(NODE_MODULES.is_dir(), "npm's canonicalize")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    (tmp_path / "verify.mjs").write_bytes((EXAMPLES / "verify.mjs").read_bytes())
    for file, count in ((EXAMPLES / "vectors.json", 6), (tmp_path / "fresh.json", 2)):
        done = subprocess.run(
            [require(program("node"), "node"), tmp_path / "verify.mjs", file], capture_output=True, text=True
        )
        assert done.stdout == f"{count} vectors hold\n", done.stderr
