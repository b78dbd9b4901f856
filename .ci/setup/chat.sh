# llama.cpp and a small chat model, for tests/llama.py.
[ -x "$TOOLS/llama/bin/llama-server" ] || micromamba create -y -q -p "$TOOLS/llama" -c conda-forge 'llama.cpp=*=cpu*'
[ -f "$TOOLS/smol.gguf" ] || python tests/make_gguf.py "$TOOLS/smol.gguf"
