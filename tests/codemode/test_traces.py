from pathlib import Path

from tests.codemode.running import PNG, value


def test_what_is_removed_leaves_the_log_the_values_the_outputs_and_the_images(make, project):
    (project / "case.txt").write_text("欧阳锋 owes the walrus fund 9,100\n", "utf-8")
    (project / "dot.png").write_bytes(PNG)
    codemode = make()
    workspace = codemode.workspace
    handles = [workspace.open(name).handle for name in ("case.txt", "dot.png")]
    filler = "for (let i = 0; i < 3000; i++) text('row ' + i);"
    copied = codemode.run(f"""const note = await tools.read('case.txt'); store('note', {{note}});
        store('n', 7);
        await tools.grep('欧阳锋'); image(await tools.read('dot.png')); text('1: ' + note); {filler}""")
    unrelated = codemode.run(filler)

    workspace.remove(*handles)
    assert value(codemode, "[load('note'), load('n')]") == [None, 7]
    assert [call.arguments for call in codemode.log()[-1].calls] == ['"case.txt"', "[removed]", '"dot.png"']
    assert not Path(copied.images[0].path).exists()
    assert workspace.open(copied.handle).text == "[removed]\n\n" + workspace.open(unrelated.handle).text
    assert not workspace.search("walrus")


def test_an_output_that_is_mostly_a_copy_is_deleted(make, project):
    (project / "fund.txt").write_text("".join(f"member {n} owes the walrus fund\n" for n in range(2000)))
    codemode = make()
    handle = codemode.workspace.open("fund.txt").handle
    copied = codemode.run("text('total: 2000'); text(await tools.read('fund.txt'))")

    codemode.workspace.remove(handle)
    assert not codemode.workspace.store.sources.has(copied.handle)


def test_what_shares_a_line_by_chance_loses_only_that_line(make, project):
    common = "from decimal import Decimal"
    other = [common, *(f"price_{n} = {n} * rate" for n in range(2000))]
    (project / "gone.py").write_text(f"{common}\nowner = 'Ouyang Feng'\n")
    (project / "other.py").write_text("\n".join(other))
    codemode = make()
    handle = codemode.workspace.open("gone.py").handle
    printed = codemode.run("""const code = await tools.read('other.py'); text(code);
        store('notes', {code, by: 'Ouyang Feng', id: 7})""")

    codemode.workspace.remove(handle)
    rest = "\n".join(["[removed]", *other[1:]])
    assert codemode.workspace.open(printed.handle).text == rest
    assert value(codemode, "load('notes')") == {"code": rest, "by": "[removed]", "id": 7}
