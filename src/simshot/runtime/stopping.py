"""Stopping when asked to, whatever a library is in the middle of."""

import os
import signal
import sys
import threading

GRACE_S = 15  # to tidy up; after that the process just ends, which loses no finished work


def stop_on_signals() -> list[int]:
    """Turn SIGTERM and Ctrl-C into exceptions. The list collects the signals that came."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        # An exception that is raised inside a destructor or a callback is swallowed, and the run goes on.
        deadline = threading.Timer(GRACE_S, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a script's background job
        signal.signal(signal.SIGINT, stop)
    return received
