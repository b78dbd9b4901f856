"""What a host sends before the user says a word: measured, set beside its last use, and cut down.

`auditor` runs the whole. `claude_code` and `codex` know their host. `measuring` explains why the run that
records a request can reach no provider.
"""

HOSTS = ("claude-code", "codex")
