# PowerShell, in which most agents run a hook on Windows. Windows' own build does not start under Wine.
if [ "$(uname -m)" = x86_64 ] && [ ! -x "$TOOLS/powershell/bin/pwsh" ]; then
    micromamba create -q -y -p "$TOOLS/powershell" -c conda-forge powershell
fi
