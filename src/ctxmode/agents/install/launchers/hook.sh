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

# A command is about to run. Only one that searches is worth starting Python for.
if [[ $1 == before ]]; then
  event=$(cat)
  if is_on && [[ $event == *'ctxmode search'* || $event == *'ctxmode memory search'* ]]; then
    printf '%s' "$event" | become_hook >/dev/null 2>&1
  fi
fi
