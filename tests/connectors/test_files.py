def test_rules_above_a_repository_do_not_hide_its_files(workspace, project):
    (project.parent / ".gitignore").write_text("*\n")
    (project / ".git").mkdir()
    (project / ".gitignore").write_text("built.md\n")
    (project / "docs").mkdir()
    for name in ("guide.md", "built.md"):
        (project / "docs" / name).write_text("walrus")
    assert workspace.slice(project / "docs", mode="digest").text.split() == ["guide.md"]
