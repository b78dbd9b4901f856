
# Notes that command, with a folder that Claude Code's sandbox may write. Other agents run this hook too.
if [[ $1 == before ]]; then
  umask 077
  calls=@CALLS@
  [[ $OSTYPE == darwin* ]] && TMPDIR=/tmp
  spool=${CLAUDE_TMPDIR:-${CLAUDE_CODE_TMPDIR:-${TMPDIR:-/tmp}}/claude-$UID}
  is_on && [[ $CLAUDE_CODE_SESSION_ID ]] && { [[ -d $calls ]] || mkdir -p "$calls"; } &&
    printf '%s\0%s\0%s' "$spool" "$CLAUDE_PROJECT_DIR" "$event" >"$calls/$CLAUDE_CODE_SESSION_ID.$$.$RANDOM"
  exit 0
fi 2>/dev/null

# As the shell prefix, this starts hooks and MCP servers too. Only the Bash tool's scripts end by saving `pwd`.
if [[ $1 != *eval*'pwd -P'*'>|'* ]]; then
  [[ $CLAUDE_PID ]] && exec /bin/sh -c "$1"
  exec "$BASH" -p -c "$1"
fi
case $SHELL in *bash | *zsh) shell=$SHELL ;; *) shell=$BASH ;; esac
is_on && [[ -f /dev/fd/1 ]] || exec "$shell" -c "$1"

# The command keeps its own input and output. Our own shell's notices, such as "Killed", stay out of them.
exec 3>&2 2>/dev/null
"$shell" -c "$1" 2>&3 3>&-
status=$?
if ((status)) && [[ $({ find -L /dev/fd/4 -size +@SMALL@c; } 4>&5) ]]; then
  become_hook failed "$1" "$status" </dev/null 3>&- &
  slicer=$!
  (sleep 10 && kill $slicer) </dev/null >/dev/null 3>&- 5>&- &
  wait $slicer
  kill $!
fi 5>&1
exit $status
