# The selection mode measures pages in a real browser.
command -v chromium >/dev/null || apt_install chromium
