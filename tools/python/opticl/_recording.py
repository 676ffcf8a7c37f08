"""Saves what a stream has recorded, however it stops."""
import atexit
import signal
import threading
from types import TracebackType
from typing import Any, Optional

from . import _native
from ._devices import Progress
from ._errors import Error


class Recording:
    """While it is entered, SIGTERM and SIGHUP save the frames first, if they would otherwise end the process."""

    def __init__(self, stream: _native.Stream, saves_files: bool) -> None:
        self._stream, self._saves_files = stream, saves_files
        self._is_open, self._is_busy, self._has_left = True, False, False
        self._taken: list[int] = []
        self._received: Optional[int] = None

    def __enter__(self) -> "Recording":
        atexit.register(self._abandon)
        if self._saves_files and threading.current_thread() is threading.main_thread():
            self._taken = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
        for number in self._taken:
            signal.signal(number, self._on_signal)
        return self

    def __exit__(self, kind: Any, error: Optional[BaseException], trace: Optional[TracebackType]) -> None:
        # A file can be read again, and a camera cannot.
        if self._is_open and (self._stream.is_endless or not isinstance(error, Error)):
            self._salvage()
        atexit.unregister(self._abandon)
        self._is_open, self._is_busy, self._has_left = False, False, True
        if threading.current_thread() is threading.main_thread():
            self._release_signals()

    def next(self, progress: Progress) -> Optional[_native.Result]:
        if not self._is_open:
            return None
        self._is_busy = True
        result = self._stream.next(progress)
        self._is_busy = False
        return result

    def finish(self, progress: Progress) -> Optional[_native.Result]:
        was_open, self._is_open = self._is_open, False
        return self._stream.finish(progress) if was_open else None

    def _salvage(self) -> None:
        if self._is_open:
            self._is_open = False
            self._stream.salvage()

    def _abandon(self) -> None:
        """The reader must not outlive the interpreter that its source runs in."""
        if not self._is_busy:
            self._salvage()
            self._stream.close()

    def _on_signal(self, number: int, frame: Any) -> None:
        self._received = number
        if self._is_busy:
            raise SystemExit
        # Otherwise the files are being completed, and the signal waits for that.
        if self._is_open or self._has_left:
            self._salvage()
            self._release_signals()

    def _release_signals(self) -> None:
        for number in self._taken:
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, signal.SIG_DFL)
        if self._received:
            signal.raise_signal(self._received)
