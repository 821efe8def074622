"""Answers pytorch.c, over the socket that is standard input.

"prepare PEER WORDS" is answered with "ready" or "refused". "time PEER" is answered with the seconds
of one call, over one replay of a CUDA graph.
"""

import functools
import socket
from collections.abc import Callable

import gemm_peer
import pool_peers
import torch
from recording import Recording

PEERS: dict[str, Callable[[list[str]], Recording | None]] = {
    "gemm": gemm_peer.prepare,
    "pool": functools.partial(pool_peers.prepare, ("eager", "default")),
    "cudnn": functools.partial(pool_peers.prepare, ("cuDNN",)),
}


def serve(device: str) -> None:
    torch.cuda.set_device(device)
    torch.set_grad_enabled(False)
    recordings: dict[str, Recording | None] = {}
    with socket.socket(fileno=0).makefile("rw") as channel:
        print(
            f"{torch.__version__}, cuDNN {torch.backends.cudnn.version()}", file=channel, flush=True
        )
        while line := channel.readline():
            request, peer, *words = line.split()
            if request == "prepare":
                recordings[peer] = PEERS[peer](words)
                print("ready" if recordings[peer] else "refused", file=channel, flush=True)
            else:
                recording = recordings[peer]
                print(recording.replay() if recording else 0, file=channel, flush=True)
