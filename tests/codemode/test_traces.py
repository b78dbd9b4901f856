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
    assert not workspace.store.sources.has(copied.handle)
    assert workspace.store.sources.has(unrelated.handle)
