"""What Landlock cannot keep to a wide child's own folders, its keeper does on its behalf.

seccomp stops the child at such a call and asks here; see seccomp_unotify(2). The child can change
its arguments while we look. So we act only on what we have opened and checked ourselves, and let
the call itself go on only where Landlock still judges it.
"""

import contextlib
import ctypes
import errno
import os
import socket
import stat
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any

from sandbox import kernel, syscalls

_RECEIVE, _SEND, _IS_VALID, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x80082102, 0x40182103
_NOTICE = struct.Struct("=QII iIQ6Q")
_CONTINUE = _AT_THAT_NUMBER = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
_PATH_MAX = 4096
_SHARED_MEMORY = "/dev/shm/"
_CONNECT_SECONDS = 5.0
_LOOPBACK = "127.0.0.1"

Result = int | None  # what the call returns, or None to let the kernel go on with it


class _Opaque(OSError):
    """The system lets no process read another's memory."""


def serve(handover: socket.socket, terms: Mapping[str, Any]) -> None:
    """Answer calls until the keeper ends."""
    with handover, contextlib.suppress(OSError):
        # Opened before we take the listener, without which the child can remove nothing.
        scratch = os.open(terms["scratch"], os.O_RDONLY)
        for listener in socket.recv_fds(handover, 1, 1)[1]:
            try:
                _listen(listener, scratch, terms)
            finally:
                os.close(listener)  # so that calls fail, and do not wait for ever


def _listen(listener: int, scratch: int, terms: Mapping[str, Any]) -> None:
    column = kernel.MACHINES.index(kernel.MACHINE)
    heard = (*syscalls.SUPERVISED, "open", "openat", "socket")
    names = {syscalls.ALL[name][column]: name for name in heard}
    own = tuple(f"{folder}/" for folder in (terms["scratch"], terms["workspace"]) if folder)
    while True:
        notice = ctypes.create_string_buffer(_NOTICE.size)
        try:
            kernel.ioctl(listener, _RECEIVE, notice)
        except (FileNotFoundError, InterruptedError):  # the caller has died meanwhile
            time.sleep(0.001)
            continue
        ticket, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice.raw)
        call = _Call(listener, ticket, thread, own, scratch, terms["door"])
        try:
            result, error = call.do(names[number], arguments), 0
        except _Opaque:  # as if there were no supervisor
            result, error = 0, 0 if names[number] in syscalls.METADATA else -errno.EPERM
        except (OSError, ValueError, OverflowError, struct.error) as failure:
            result, error = 0, -(getattr(failure, "errno", None) or errno.EINVAL)
        with contextlib.suppress(OSError):
            call.tell(_SEND, "qiI", result or 0, error, _CONTINUE if result is None else 0)


class _Call:
    def __init__(
        self,
        listener: int,
        ticket: int,
        thread: int,
        own: tuple[str, ...],
        scratch: int,
        door: int | None,
    ) -> None:
        self._listener = listener
        self._ticket = ticket
        self._proc = f"/proc/{thread}"
        self._own = own
        self._scratch = scratch
        self._door = door

    def tell(self, request: int, layout: str = "", *values: int) -> int:
        data = struct.pack(f"=Q{layout}", self._ticket, *values)
        return kernel.ioctl(self._listener, request, ctypes.create_string_buffer(data))

    def do(self, name: str, arguments: list[int]) -> Result:
        match name, arguments:
            case "chmod", [path, mode, *_]:
                return self._chmod(_AT_FDCWD, path, mode)
            case "fchmod", [descriptor, mode, *_]:
                return self._chmod(descriptor, 0, mode)
            case "fchmodat" | "fchmodat2", [folder, path, mode, *_]:
                return self._chmod(folder, path, mode)
            case "utimensat", [folder, path, times, flags, *_]:
                return self._set_times(folder, path, times, flags)
            case ("open", [path, flags, *_]) | ("openat", [_, path, flags, *_]):
                return self._open_shared(path, flags)
            case ("unlink", [path, *_]) | ("unlinkat", [_, path, *_]):
                return self._unlink_shared(path)
            case ("link", [old, new, *_]) | ("linkat", [_, old, _, new, *_]):
                return self._link_shared(old, new)
            case "bind", [_, address, size, *_]:
                self._socket_path(address, size)
                return None
            case "socket", [_, kind, *_]:
                return self._line_to_door(kind)
            case "connect", [_, address, size, *_] if self._is_door(address, size):
                return 0
            case "connect", [descriptor, address, size, *_]:
                return self._connect(descriptor, self._socket_path(address, size))
        raise _refusal()

    def _chmod(self, folder: int, path: int, mode: int) -> Result:
        """Elsewhere it only seems to work, for the sake of `shutil.copy` and its like."""
        with self._if_own(folder, self._text(path)) as target:
            if target:
                os.chmod(target, mode & 0o777)
        return 0

    def _set_times(self, folder: int, path: int, times: int, flags: int) -> Result:
        fields = struct.unpack("=4q", self._read(times, 32)) if times else (0, _UTIME_NOW) * 2
        with self._if_own(folder, self._text(path), not flags & _AT_SYMLINK_NOFOLLOW) as target:
            if target:
                was, now = os.stat(target), time.time_ns()
                accessed, modified = (
                    {_UTIME_NOW: now, _UTIME_OMIT: old}.get(nanos, seconds * 10**9 + nanos)
                    for old, seconds, nanos in (
                        (was.st_atime_ns, *fields[:2]),
                        (was.st_mtime_ns, *fields[2:]),
                    )
                )
                os.utime(target, ns=(accessed, modified))
        return 0

    def _open_shared(self, path: int, flags: int) -> Result:
        if not (name := self._shared_name(path)):
            return None
        wanted = os.O_RDWR | os.O_NOFOLLOW | flags & (os.O_CREAT | os.O_EXCL | os.O_TRUNC)
        opened = os.open(name, wanted, 0o600, dir_fd=self._scratch)
        try:
            return self.tell(_ADD_DESCRIPTOR, "IIII", 0, opened, 0, flags & os.O_CLOEXEC)
        finally:
            os.close(opened)

    def _unlink_shared(self, path: int) -> Result:
        if not (name := self._shared_name(path)):
            return None
        os.unlink(name, dir_fd=self._scratch)
        return 0

    def _link_shared(self, old: int, new: int) -> Result:
        if not ((source := self._shared_name(old)) and (name := self._shared_name(new))):
            return None
        scratch = self._scratch
        os.link(source, name, src_dir_fd=scratch, dst_dir_fd=scratch, follow_symlinks=False)
        return 0

    def _shared_name(self, path: int) -> str | None:
        """Each child has a /dev/shm of its own: these files, in its scratch folder."""
        with contextlib.suppress(OSError):
            text = self._text(path)
            if text.startswith(_SHARED_MEMORY) and "/" not in text[len(_SHARED_MEMORY) :]:
                return f".shm.{text[len(_SHARED_MEMORY) :]}"
        return None

    def _line_to_door(self, kind: int) -> Result:
        """Connected from the start, an Internet socket can neither go elsewhere nor listen."""
        with socket.socket() as ours:
            ours.connect((_LOOPBACK, self._door))
            ours.setblocking(not kind & os.O_NONBLOCK)
            return self.tell(_ADD_DESCRIPTOR, "IIII", 0, ours.fileno(), 0, kind & os.O_CLOEXEC)

    def _is_door(self, address: int, size: int) -> bool:
        if not self._door:
            return False
        door = struct.pack("=H", socket.AF_INET) + struct.pack("!H", self._door)
        return self._read(address, min(size & 0xFFFFFFFF, 8)) == door + socket.inet_aton(_LOOPBACK)

    def _socket_path(self, address: int, size: int) -> str:
        """Only a socket that is a file will do, since only that lies in some folder."""
        data = self._read(address, min(size & 0xFFFFFFFF, _PATH_MAX))
        path = data[2:].partition(b"\0")[0]
        if not path or struct.unpack_from("=H", data)[0] != socket.AF_UNIX:
            raise _refusal()
        return os.fsdecode(path)

    def _connect(self, descriptor: int, path: str) -> Result:
        with self._if_own(_AT_FDCWD, path) as target, socket.socket(socket.AF_UNIX) as ours:
            if not target:
                raise _refusal()
            ours.settimeout(_CONNECT_SECONDS)
            ours.connect(target)
            return self._replace(_signed(descriptor), ours)

    def _replace(self, descriptor: int, connected: socket.socket) -> Result:
        """Put a socket of ours in the place of the child's."""
        with open(f"{self._proc}/fdinfo/{descriptor}") as facts:
            flags = int(facts.read().partition("flags:")[2].split()[0], 8)
        connected.setblocking(not flags & os.O_NONBLOCK)
        new = (_AT_THAT_NUMBER, connected.fileno(), descriptor, flags & os.O_CLOEXEC)
        self.tell(_ADD_DESCRIPTOR, "IIII", *new)
        return 0

    @contextlib.contextmanager
    def _if_own(self, folder: int, path: str, follow: bool = True) -> Iterator[str | None]:
        """A name for the file that the child cannot point elsewhere, if it is the child's own."""
        start = "cwd" if _signed(folder) == _AT_FDCWD else f"fd/{_signed(folder)}"
        if path.startswith("/proc/self/"):
            path = self._proc + path.removeprefix("/proc/self")
        whole = os.path.join(self._proc, start, path) if path else f"{self._proc}/{start}"
        opened = os.open(whole, os.O_PATH | (0 if follow or not path else os.O_NOFOLLOW))
        try:
            self.tell(_IS_VALID)  # or the thread's number may be another's by now
            name = f"/proc/self/fd/{opened}"
            is_link = stat.S_ISLNK(os.fstat(opened).st_mode)
            yield name if os.readlink(name).startswith(self._own) and not is_link else None
        finally:
            os.close(opened)

    def _text(self, address: int) -> str:
        return os.fsdecode(self._read(address, _PATH_MAX).partition(b"\0")[0]) if address else ""

    def _read(self, address: int, size: int) -> bytes:
        try:
            memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        except PermissionError as error:
            raise _Opaque(*error.args) from None
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


def _signed(value: int) -> int:
    return ctypes.c_int(value).value


def _refusal() -> OSError:
    return OSError(errno.EPERM, os.strerror(errno.EPERM))
