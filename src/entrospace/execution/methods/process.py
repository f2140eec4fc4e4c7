"""The caller's side of a host process: requests with a timeout, output and termination."""

import codecs
import json
import math
import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from entrospace.execution.methods.loaded_files import HOST, LoadedFiles

_POLL_SECONDS = 0.1
_CHUNK_BYTES = 1 << 20
# The watchdog leads the process group. When its stdin closes, as on any exit of the caller, it
# kills the group and removes the directory. SIGTERM comes first, so that the resource tracker of
# `multiprocessing`, which ignores it, can free shared memory.
_WATCHDOG = 'trap "" TERM; read -r _; kill -TERM 0; sleep 0.5; rm -rf "$0"; kill -KILL 0'


class HostProcess:
    """`host.py` run under `python`. It and its descendants end with `close` or with the caller.

    `files` are those that it has loaded, except from the directories `skipped`.
    """

    def __init__(self, python: str, variables: Mapping[str, str], skipped: Sequence[Path]) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="entrospace-"))
        self.variables = variables
        self.files = LoadedFiles(self.directory / "journal", skipped)
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, self.directory], stdin=subprocess.PIPE, process_group=0
        )
        requests, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        self._output, output = os.pipe()
        self._host = subprocess.Popen(
            [python, HOST, str(requests), str(replies), self.files.journal],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[requests, replies],
            process_group=self._watchdog.pid,
            env={**os.environ, **variables, "PYTHONUNBUFFERED": "1", "TMPDIR": str(self.directory)},
        )
        for end in (requests, replies, output):
            os.close(end)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.output_tail = ""
        self.closed = False

    def send_request(
        self, request: Mapping[str, Any], timeout: float | None = None
    ) -> dict[str, Any]:
        """Return the host's reply or, if it dies or exceeds `timeout`, a reply with `error`.

        Its output is forwarded to standard error, and the last part is kept in `output_tail`.
        """
        self.output_tail = ""
        meter = _UsageMeter(psutil.Process(self._host.pid), psutil.Process(self._watchdog.pid))
        with suppress(BrokenPipeError), open(self._requests, "w", closefd=False) as pipe:
            pipe.write(json.dumps(request) + "\n")
        reply, cause = self._wait_for_reply(meter, timeout or math.inf)
        self._forward_output()
        self.files.update()
        if cause:
            self.close()
            timed_out = meter.spent > (timeout or math.inf)
            kind: dict[str, Any] = {"timed_out": timeout} if timed_out else {"retry": True}
            return {"error": cause, **kind, **meter.get_costs()}
        result: dict[str, Any] = meter.get_costs() | json.loads(reply)
        if "peak_mb" in result:
            result["peak_mb"] = max(result["peak_mb"], meter.children_mb)
        return result

    def _wait_for_reply(self, meter: _UsageMeter, timeout: float) -> tuple[bytes, str | None]:
        """Return a complete reply line, or the reason why none came."""
        reply = b""
        while not reply.endswith(b"\n"):
            ready = select.select([self._replies, self._output], [], [], _POLL_SECONDS)[0]
            self._forward_output()
            if self._replies in ready and (part := os.read(self._replies, _CHUNK_BYTES)):
                reply += part
            elif (status := self._host.poll()) is not None:
                return reply, f"its process {describe_exit_status(status)}"
            elif meter.sample_usage() > timeout:
                return reply, f"no answer within {timeout:g} s"
        return reply, None

    def list_children(self) -> list[psutil.Process]:
        """List the processes that the hosted code has left running."""
        with suppress(psutil.Error):
            return list(psutil.Process(self._host.pid).children(recursive=True))
        return []

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        # The watchdog reaches the process group; these may have left it.
        for child in self.list_children():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(child.pid) != self._watchdog.pid:
                    child.kill()
        self._host.kill()
        self._host.wait()
        assert self._watchdog.stdin is not None
        self._watchdog.stdin.close()
        threading.Thread(target=self._watchdog.wait, daemon=True).start()
        for end in (self._requests, self._replies, self._output):
            os.close(end)

    def _forward_output(self) -> None:
        if select.select([self._output], [], [], 0)[0]:
            text = self._decoder.decode(os.read(self._output, _CHUNK_BYTES))
            print(text, end="", file=sys.stderr, flush=True)
            self.output_tail = (self.output_tail + text)[-2000:]


def describe_exit_status(status: int) -> str:
    """Describe a return code of `subprocess`.

    >>> describe_exit_status(3)
    'exited with status 3'
    """
    if status == -signal.SIGKILL:
        return "was killed, possibly out of memory"
    return f"exited with status {status}" if status >= 0 else f"died: {signal.strsignal(-status)}"


class _UsageMeter:
    """Samples the time and memory of a process and its descendants, from now on.

    Time spent waiting for a core is left out, so that a busy machine causes no time-outs. That
    requires a status that tells waiting from sleeping. `sleeper` is a process known to be blocked:
    where it is reported as running too, as on macOS, wall time counts.
    """

    def __init__(self, root: psutil.Process, sleeper: psutil.Process) -> None:
        self._root, self._sleeper = root, sleeper
        self._start = self._last = time.perf_counter()
        self._first_cpu = self._cpu = sum(root.cpu_times()[:4])
        self.spent = self.children_mb = 0.0

    def sample_usage(self) -> float:
        """Sample the processes, and return the seconds that count against the timeout."""
        if (elapsed := time.perf_counter() - self._last) < _POLL_SECONDS:
            return self.spent
        cpu, memory, runnable = 0.0, 0, False
        for process in [self._root, *self._root.children(recursive=True)]:
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                runnable |= process.status() == psutil.STATUS_RUNNING
                memory += process.memory_info().rss * (process is not self._root)
        runnable = runnable and self._sleeper.status() != psutil.STATUS_RUNNING
        self.spent += min(elapsed, max(cpu - self._cpu, 0)) if runnable else elapsed
        self._last, self._cpu = self._last + elapsed, cpu
        self.children_mb = max(self.children_mb, memory / 2**20)
        return self.spent

    def get_costs(self) -> dict[str, float]:
        seconds = time.perf_counter() - self._start
        return {"seconds": seconds, "cpu_seconds": self._cpu - self._first_cpu, "spent": self.spent}
