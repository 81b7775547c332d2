"""A server whose forked workers each load an ONNX model, and load it again now and then.

It prints its port, and answers GET /LENGTH with a run on inputs of that length. Every other
dimension that the model leaves open is 1.
"""

import argparse
import os
import signal
import socket
import time

import numpy as np
import onnxruntime

TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64}


def load(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    infer(session, 8)
    return session


def infer(session, length):
    feed = {}
    for given in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in given.shape]
        shape[1] = length
        feed[given.name] = np.ones(shape, TYPES[given.type])
    return session.run(None, feed)[0]


def work(listener, path, reload_after):
    session, loaded = load(path), time.monotonic()
    while True:
        with listener.accept()[0] as client:
            length = int(client.recv(4096).split()[1][1:])
            client.sendall(f"HTTP/1.0 200 OK\r\n\r\n{infer(session, length).size}".encode())
        if time.monotonic() - loaded > reload_after:
            session, loaded = load(path), time.monotonic()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--reload-after", type=float, default=float("inf"), help="seconds")
    arguments = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0))
    workers = []
    for _ in range(arguments.workers):
        workers.append(os.fork())
        if workers[-1] == 0:
            work(listener, arguments.model, arguments.reload_after)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print(listener.getsockname()[1], flush=True)
    signal.sigwait([signal.SIGTERM])
    for worker in workers:
        os.kill(worker, signal.SIGTERM)
        os.waitpid(worker, 0)


if __name__ == "__main__":
    main()
