# The inspector is tested in a real browser, with a Chinese font.
command -v chromium >/dev/null || apt_install chromium
[ -e /usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc ] || apt_install fonts-noto-cjk
