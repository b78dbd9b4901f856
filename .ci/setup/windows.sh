# Windows' own build of Python, under Wine. It defines `test_on_windows`.
windows=$TOOLS/windows

# in_wine SECONDS PROGRAM…   Python needs pipes for its streams, and whatever it leaves running would hold them open.
in_wine() (
    unset CI PYTHONDONTWRITEBYTECODE VIRTUAL_ENV  # without CI, a test of a missing service skips by name
    export LC_ALL=C.UTF-8 WINEPREFIX=$windows/prefix WINEDEBUG=-all
    export WINEPATH="Z:$windows/python;Z:$windows/python/Library/bin;Z:$windows/python/Scripts"
    export WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d'  # NumPy needs Microsoft's C runtime
    trap '/usr/lib/wine/wineserver -k || true; timeout 30 /usr/lib/wine/wineserver -w || true' EXIT
    timeout -k 5 "$1" /usr/lib/wine/wine64 "${@:2}" </dev/null > >(cat) 2>&1
)

set_up_windows() {
    rm -rf "$windows"
    mkdir -p "$windows"
    micromamba create -q -y -p "$windows/python" --platform win-64 -c conda-forge python=3.12
    rm -f "$windows/python/DLLs/_wmi.pyd"  # Wine 8 aborts in it, and `platform` does without
    # Wheels built with Rust import ProcessPrng, which Wine 8 lacks.
    printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$windows/shim.def"
    x86_64-w64-mingw32-as -o "$windows/shim.o" /dev/null
    x86_64-w64-mingw32-ld --shared -e 0 -o "$windows/python/bcryptprimitives.dll" "$windows"/shim.{o,def}
    in_wine 300 winecfg -v win10
    touch "$windows/ready"
}

# Installs the wheel with no extras, and runs pytest with these arguments.
test_on_windows() {
    if [ "$(uname -m)" != x86_64 ]; then
        echo "Windows' Python is not run: Wine needs x86_64."
        return
    fi
    apt_install wine wine64 binutils-mingw-w64-x86-64
    [ -e "$windows/ready" ] || set_up_windows
    rm -f "$windows"/*.whl
    uv build -q --wheel -o "$windows"
    uv pip install -q --python-platform x86_64-pc-windows-msvc --python-version 3.12 --only-binary :all: \
        --target "$windows/python/Lib/site-packages" -r pyproject.toml \
        hypothesis pip pytest pytest-timeout pytest-xdist
    # Only an installer that runs on Windows makes ctxmode.exe.
    in_wine 120 "$windows/python/python.exe" -m pip install -q --no-index --no-deps --force-reinstall \
        "Z:$(echo "$windows"/*.whl)"
    in_wine 600 "$windows/python/python.exe" -m pytest -q -p no:cacheprovider "$@"
}
