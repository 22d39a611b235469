"""Takes the network away from each Python that starts with this on its path, and the right to write in one folder.

File modes alone would not do, as they do not bind root.
"""

import os
import sys

_READ_ONLY = os.environ.get("READ_ONLY_FOLDER")


def _refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("This machine is offline.")
    writes = event in ("os.mkdir", "os.remove", "os.rename") or (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    )
    if writes and _READ_ONLY and str(arguments[0]).startswith(_READ_ONLY):
        raise PermissionError(f"{arguments[0]} is read-only.")


sys.addaudithook(_refuse)
