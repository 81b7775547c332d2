"""Arm NN's socket has a fixed name, so each test gets a network namespace of its own."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

ADDRESS = b"\0gatord_namespace".ljust(108, b"\0")
# A socket stays in the namespace in which it was made.
MAKE_SOCKETS = """
import socket
control = socket.socket(fileno=0)
while control.recv(1):
    with socket.socket(socket.AF_UNIX) as made:
        socket.send_fds(control, [b"."], [made.fileno()])
"""


class Network(contextlib.ExitStack):
    def __enter__(self):
        if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
            pytest.skip("this system does not let users make network namespaces")
        self.control, theirs = socket.socketpair()
        with theirs:
            command = ["unshare", "-rn", sys.executable, "-c", MAKE_SOCKETS]
            holder = self.enter_context(subprocess.Popen(command, stdin=theirs))
        self.enter_context(self.control)
        self.socket().close()
        self.enter = ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]
        return self

    def socket(self):
        self.control.send(b".")
        made = self.enter_context(socket.socket(fileno=socket.recv_fds(self.control, 1, 1)[1][0]))
        made.settimeout(60)
        return made

    def listen(self):
        listener = self.socket()
        listener.bind(ADDRESS)
        listener.listen()
        return listener

    def start(self, *command, env=None):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        words, environment = [*self.enter, *map(str, command)], {**os.environ, **(env or {})}
        process = subprocess.Popen(words, text=True, env=environment, **pipes)
        self.enter_context(process)
        self.callback(process.kill)
        return process


def ask(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == status and "Sanitizer" not in stderr, stderr
    return stdout, stderr
