# The real coding agents, which the tests run against a scripted model. Claude Code's sandbox needs socat.
apt_install bubblewrap socat git
agents="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
if [ "$(cat "$TOOLS/hosts/installed" 2>/dev/null)" != "$agents" ]; then
  mkdir -p "$TOOLS/hosts"
  # shellcheck disable=SC2086
  npm install --prefix "$TOOLS/hosts" --no-audit --no-fund $agents
  echo "$agents" >"$TOOLS/hosts/installed"
fi
