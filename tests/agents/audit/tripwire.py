"""Stands for a provider: notes every connection to its port on loopback while a command runs.

usage: tripwire.py LOG COMMAND...
"""

import socket
import subprocess
import sys
import threading

PORT = 18432  # in a network namespace of its own, so it is always free
URL = f"http://127.0.0.1:{PORT}"


def watch(server):
    while True:
        connection, _ = server.accept()
        with connection, open(sys.argv[1], "ab") as log:
            log.write(b"connection\n" + connection.recv(65536))
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n")


if __name__ == "__main__":
    threading.Thread(target=watch, args=(socket.create_server(("127.0.0.1", PORT)),), daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:], stdin=subprocess.DEVNULL))
