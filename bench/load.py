"""Loads a server that it starts on loopback with 64 connections for 30 seconds, 16 of them slow."""

import http.client
import itertools
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROJECT, Command, evlock, processor

SECONDS = 30
NUMBERS = itertools.count()


def send(
    connection: http.client.HTTPConnection, method: str, path: str, body: object = None
) -> tuple[int, bytes]:
    connection.request(method, path, None if body is None else json.dumps(body))
    response = connection.getresponse()
    return response.status, response.read()


def busy(port: int, until: float) -> list[int]:
    connection, statuses = http.client.HTTPConnection("127.0.0.1", port), []
    while time.monotonic() < until:
        number = next(NUMBERS)
        request = (
            {"kind": "ask", "corpus": "shop/findings", "question": f"user list session {number}"},
            {"kind": "check", "inputs": ["shop/findings", "shop/scans"], "root": "shop", "repo": "shop"},
            {"kind": "case", "case": "phishing/case"},
        )[number % 3]
        status, body = send(connection, "POST", "/v1/runs", request)
        statuses.append(status)
        for route in ("/claims", "/report", "/bundle") if status == 201 else ():
            statuses.append(send(connection, "GET", f"/v1/runs/{json.loads(body)['run_id']}{route}")[0])
    return statuses


def slow(port: int, until: float) -> list[int]:
    """Sends its head, or its body, a byte at a time."""
    head = b"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\n"
    while time.monotonic() < until:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(head + (b"X-Slow: ", b"Content-Length: 999\r\n\r\n")[next(NUMBERS) % 2])
            try:
                while time.monotonic() < until:
                    connection.sendall(b" ")
                    time.sleep(0.5)
            except OSError:
                continue
    return []


def memory_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(PROJECT / "examples", root, dirs_exist_ok=True)
        command: Command = [
            evlock(),
            "serve",
            "--root",
            root,
            "--listen",
            "127.0.0.1:0",
            "--cache",
            f"{root}/.cache",
        ]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                port = int(next(iter(server.stdout or ())).rsplit(":")[-1])
                until, waits, memory = time.monotonic() + SECONDS, [], []
                with ThreadPoolExecutor(64) as pool:
                    clients = [pool.submit(client, port, until) for client in [busy] * 48 + [slow] * 16]
                    probe = http.client.HTTPConnection("127.0.0.1", port)
                    while (started := time.monotonic()) < until:
                        if send(probe, "GET", "/health")[0] != 200:
                            raise SystemExit("/health did not answer")
                        waits.append(time.monotonic() - started)
                        memory.append(memory_mib(server.pid))
                        time.sleep(0.2)
                    statuses = Counter(status for client in clients for status in client.result())
            finally:
                server.kill()
    thirds = [max(memory[part * len(memory) // 3 : (part + 1) * len(memory) // 3]) for part in range(3)]
    print(f"{processor()}; answers by status: {dict(statuses)}")
    print(f"/health took at most {max(waits) * 1000:.0f} ms; peak MiB by third: {[round(m) for m in thirds]}")


if __name__ == "__main__":
    main()
