#!@BASH@ -p
# Written by `ctxmode install @HOST@`; `ctxmode uninstall @HOST@` removes it. Do not delete it by hand.
# It stands apart from the package, so that the host works as before when ctxmode is broken or gone.

is_on() { [[ ${CTXMODE_OFF:-0} == 0 ]]; }
# This is `python -m ctxmode hook`, without the imports that -m costs.
become_hook() {
  @HOME@exec @PYTHON@ -EPc 'import ctxmode.__main__' hook @HOST@ "$@"
}

# A shell prefix is asked to start our own hooks too.
case $1 in @LAUNCHER@" hook" | @LAUNCHER@" before") set -- "${1##* }" ;; esac

if [[ $1 == hook ]]; then
  if is_on && answer=$(become_hook 2>/dev/null); then printf '%s' "$answer"; else cat >/dev/null; fi
  exit 0
fi

# The host sends its requests to our proxy on port $2, which passes them to $3, while the file $4 says so.
# Without the proxy no request can succeed, so this alone may stop a prompt, with the exit code 2.
if [[ $1 == history ]]; then
  event=$(cat)
  address=http://127.0.0.1:$2
  grep -qsF "$address" "$4" || exit 0
  reason=$(printf '%s' "$event" | become_hook history "$2" 2>&1) && exit 0
  (($? == 2)) || reason="ctxmode's proxy did not start, as ctxmode is broken or gone.
To work without it, replace $address with $3 in $4, and restart the agent."
  printf '%s\n' "$reason" >&2
  exit 2
fi

# A command is about to run. Only one that searches is worth starting Python for.
if [[ $1 == before ]]; then
  event=$(cat)
  if is_on && [[ $event == *'ctxmode search'* || $event == *'ctxmode memory search'* ]]; then
    printf '%s' "$event" | become_hook >/dev/null 2>&1
  fi
fi
