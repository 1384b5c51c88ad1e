"""Run a command beside real MLflow and Phoenix servers, on loopback and without telemetry.

    python scripts/with_tracing.py COMMAND [ARG...]

They and Langfuse's client get an environment of their own in .tools/tracing, since their
requirements are not ours. The command finds its Python in RAGMETER_TEST_TRACING_PYTHON, and the
servers in RAGMETER_TEST_MLFLOW and RAGMETER_TEST_PHOENIX.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from with_ollama import TOOLS, free_port

PACKAGES = (
    "mlflow==3.18.2",
    "arize-phoenix==20.26.1",
    "langfuse==5.3.0",
    "opentelemetry-sdk<1.46",  # Phoenix imports LoggingHandler, which 1.46 lacks
    "setuptools<81",  # an old instrumentation that Phoenix may get imports pkg_resources
)
QUIET = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
}
START_S = 600
# Phoenix's gRPC port listens on every address, whatever its host, and no setting turns it off.
PHOENIX = """
from unittest.mock import AsyncMock
from phoenix.server import grpc_server, main
grpc_server.GrpcServer.__aenter__ = AsyncMock()
main.main()
"""


def environment() -> Path:
    """Return the folder of its programs, installing it the first time."""
    folder = TOOLS / "tracing"
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text().split() != list(PACKAGES):
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
        stamp.write_text("\n".join(PACKAGES))
    return folder / "bin"


@contextmanager
def serving(name: str, command: list, env: dict[str, str], url: str) -> Iterator[None]:
    """Start a server in a process group of its own, and wait until `url` answers."""
    with (
        (TOOLS / f"{name}.log").open("w") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log, process_group=0) as server,
    ):
        try:
            deadline = time.monotonic() + START_S
            while not answers(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{name} did not start. See {log.name}.")
                time.sleep(1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def answers(url: str) -> bool:
    with suppress(OSError), urlopen(url, timeout=5):
        return True
    return False


def main() -> int:
    programs, ports = environment(), [str(free_port()) for _ in range(3)]
    mlflow, phoenix = (f"http://127.0.0.1:{port}" for port in ports[:2])
    with TemporaryDirectory() as data:
        env = os.environ | QUIET
        env |= {
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": ports[1],
            "PHOENIX_GRPC_PORT": ports[2],
            "PHOENIX_WORKING_DIR": data,
            "RAGMETER_TEST_TRACING_PYTHON": str(programs / "python"),
            "RAGMETER_TEST_MLFLOW": mlflow,
            "RAGMETER_TEST_PHOENIX": phoenix,
        }
        tracking = [
            *(programs / "mlflow", "server", "--host", "127.0.0.1", "--port", ports[0]),
            *("--workers", "1", "--backend-store-uri", f"sqlite:///{data}/mlflow.db"),
            *("--artifacts-destination", data),
        ]
        with (
            serving("mlflow", tracking, env, f"{mlflow}/health"),
            serving(
                "phoenix", [programs / "python", "-c", PHOENIX, "serve"], env, f"{phoenix}/healthz"
            ),
        ):
            return subprocess.run(sys.argv[1:], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
