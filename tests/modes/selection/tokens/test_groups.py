import random

from ctxmode.modes.selection.tokens.groups import flatten


def test_groups_inherit_along_any_chain_in_any_order():
    rng = random.Random(1)
    tree = {"g0": {"t0": {"$value": 0}}}
    expected = {"g0": {"t0": 0}}
    for number in range(1, 2000):
        base = f"g{rng.randrange(number)}"
        name = f"t{rng.randrange(5)}"
        tree[f"g{number}"] = {"$extends": f"{{{base}}}", name: {"$value": number}}
        expected[f"g{number}"] = expected[base] | {name: number}

    actual = {}
    for path, token in flatten(dict(rng.sample(list(tree.items()), len(tree)))).items():
        group, name = path.split(".")
        actual.setdefault(group, {})[name] = token["$value"]
    assert actual == expected
