# The real coding agents, which the tests run against a scripted model. Claude Code's sandbox needs socat.
apt_install bubblewrap socat git
agents="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
if [ "$(cat "$TOOLS/hosts/installed" 2>/dev/null)" != "$agents" ]; then
  mkdir -p "$TOOLS/hosts"
  # shellcheck disable=SC2086
  npm install --prefix "$TOOLS/hosts" --no-audit --no-fund $agents
  echo "$agents" >"$TOOLS/hosts/installed"
fi
# Pi has a folder of its own, because it alone needs Node 22.
if [ ! -x "$TOOLS/node22/bin/node" ]; then
  micromamba create -q -y -p "$TOOLS/node22" -c conda-forge nodejs=22
fi
pi="@earendil-works/pi-coding-agent@1.11.0"
if [ "$(cat "$TOOLS/pi/installed" 2>/dev/null)" != "$pi" ]; then
  mkdir -p "$TOOLS/pi"
  PATH="$TOOLS/node22/bin:$PATH" npm install --prefix "$TOOLS/pi" --no-audit --no-fund --ignore-scripts "$pi"
  echo "$pi" >"$TOOLS/pi/installed"
fi
