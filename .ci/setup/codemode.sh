# The shell's sandbox, and three real MCP servers for the gateway's tests.
command -v bwrap >/dev/null || apt_install bubblewrap
[ -x "$TOOLS/mcp-servers/node_modules/.bin/mcp-server-filesystem" ] || npm install --silent --no-audit --no-fund \
    --prefix "$TOOLS/mcp-servers" @modelcontextprotocol/server-{everything,filesystem}@2026.8.31
[ -x "$TOOLS/mcp-servers/git/bin/mcp-server-git" ] || {
    python -m venv --clear "$TOOLS/mcp-servers/git"
    "$TOOLS/mcp-servers/git/bin/pip" install --quiet mcp-server-git==2026.10.19
}
