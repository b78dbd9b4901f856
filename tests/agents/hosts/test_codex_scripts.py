import pytest

from ctxmode.agents.hosts.codex_scripts import only_prints

CALL = 'tools.exec_command({cmd: "make (all); await", max_output_tokens: 9000})'


@pytest.mark.parametrize(
    ("is_safe", "script"),
    [
        (True, "text(await CALL);"),
        (True, "// @exec: {}\ntext((await CALL).output)"),
        (True, "await tools.apply_patch('a');\nconst r = await CALL\ntext(JSON.stringify(r))"),
        (True, "const r = await CALL; text(r.output); if (r.exit_code) text(`exit ${r.exit_code}`)"),
        (True, "const r = await Promise.allSettled([\nCALL,\ntools.a({}),\n]); r.forEach(text)"),
        (True, "let r = await Promise.allSettled([CALL]); for (const x of r) text(x.value ?? x.reason)"),
        (True, 'const patch = "a"; text(await tools.apply_patch(patch)); text("next"); text(await CALL)'),
        (True, "const r = await Promise.allSettled([CALL]); for (let i = 0; i < r.length; i++) text(r[i])"),
        (False, "const r = await CALL; text(r); text(r.structuredContent.total)"),
        (False, "const r = await CALL; text(r); text(r['output'][0])"),
        (False, "const r = await CALL; text(r); text(`${1}`); store('r', r); text(`end`)"),
        (False, "const r = await CALL; if (r.exit_code) text(r.output); else text('fine')"),
        (False, "const a = (await tools.a({})).output; const r = await CALL; text(r); text(a)"),
        (False, "await tools.exec_command({cmd: `make ${'(all)'}`}); text(await CALL)"),
        (False, "const r = await Promise.allSettled([CALL]); text(JSON.stringify(r).length)"),
        (False, "const r = await Promise.allSettled([CALL]); text(r[0].reason ?? r[0].value.content[0])"),
        (False, "text(await CALL); text(await tools.exec_command({cmd: 'ls'}))"),
        (False, "text(await CALL); text(await CALL)"),
        (False, "const r = await CALL; text(r.exit_code)"),
        (False, "const r = await CALL; text(r); text(r.output.length)"),
        (False, "const r = await CALL; store('r', r); text(r)"),
        (False, "const r = await CALL; text(r); tools.exec_command({cmd: 'ls'})"),
        (False, "const a = await tools.a({}); const r = await CALL; text(a); text(r)"),
        (False, "const r = await Promise.all([CALL, tools.a({})]); r.forEach(text)"),
        (False, "const r = await Promise.allSettled([CALL]); r.forEach((x) => text(x.value.output))"),
        (False, "for (const n of [1, 2]) text(await CALL)"),
        (False, "text(await tools.exec_command({cmd: 'another'}))"),
    ],
)
def test_a_codex_script_is_answered_with_a_slice_only_if_nothing_else_changes(is_safe, script):
    assert only_prints(script.replace("CALL", CALL), ["make (all)"]) == is_safe
