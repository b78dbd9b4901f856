# Checks the GitHub workflows.
[ -x "$TOOLS/actionlint/bin/actionlint" ] || micromamba create -q -y -p "$TOOLS/actionlint" -c conda-forge actionlint
