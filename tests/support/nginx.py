"""A real nginx in front of a service."""

import subprocess
from contextlib import contextmanager

from benchmarks.servers import listens, system_program, wait_for
from simulator_client.server import free_port

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /radio/gb/ {{ proxy_pass {upstream}/; {settings} }}
    }}
}}
"""


@contextmanager
def nginx(folder, upstream, settings=""):
    """Gives the service's address behind it, which has a path prefix."""
    port, file = free_port(), folder / "nginx.conf"
    file.write_text(CONFIGURATION.format(port=port, upstream=upstream, settings=settings))
    program = system_program("nginx")
    with subprocess.Popen([program, "-p", folder, "-c", file, "-e", "stderr"]) as process:
        try:
            wait_for(lambda: listens(port))
            yield f"http://127.0.0.1:{port}/radio/gb"
        finally:
            process.terminate()
