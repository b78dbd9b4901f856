# gdb is tested for real, on 32- and 64-bit programs.
apt_install gdb gcc
if [ "$(uname -m)" = x86_64 ]; then apt_install gcc-multilib; fi
