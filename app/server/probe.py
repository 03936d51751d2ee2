"""The image's health check. It takes no proxy from the environment, as urllib would."""

import os
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    port = os.environ.get("GUARDBAND_PORT", "")
    service = HTTPConnection("127.0.0.1", int(port) if port.isdigit() else 8000, timeout=3)
    service.request("GET", "/healthz")
    sys.exit(service.getresponse().status != 200)
