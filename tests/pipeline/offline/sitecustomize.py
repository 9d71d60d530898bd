"""Python runs this at start-up. It refuses, and records, any use of the network beyond ALLOWED_HOSTS."""

import os
import sys

ALLOWED = os.environ.get("ALLOWED_HOSTS", "127.0.0.1 ::1 localhost").split()


def refuse_others(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None  # others are local sockets
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host and host not in ALLOWED:
        with open(os.environ["CONNECTIONS_LOG"], "a") as log:  # noqa: PTH123
            print(event, host, file=log)
        raise ConnectionRefusedError(f"the test refuses {event} to {host}")


sys.addaudithook(refuse_others)
