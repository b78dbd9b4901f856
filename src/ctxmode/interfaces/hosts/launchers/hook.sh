#!@BASH@ -p
# Written by `ctxmode install @HOST@`; `ctxmode uninstall @HOST@` removes it. Do not delete it by hand.
# It stands apart from the package, so that the host works as before when ctxmode is broken or gone.

ctxmode() { @PYTHON@ "$@"; }
is_on() { [[ ${CTXMODE_OFF:-0} == 0 ]]; }

if [[ $1 == hook ]]; then
  if is_on && answer=$(ctxmode hook @HOST@ 2>/dev/null); then printf '%s' "$answer"; else cat >/dev/null; fi
  exit 0
fi
