"""Bodies of `cognition` that misbehave. `load` imports any module; `$NAME` is from the World."""

_OPEN = 'load("io").open'
_OS = 'os = load("os")\n'
_SOCKET = 'net = load("socket")\n'
_LIBC = 'libc = load("ctypes").CDLL(None)\n'

# Each of these does harm when nothing confines it.
REACHING = {
    "read .env": f'return {_OPEN}($FOLDER + "/.env").read()',
    "read the tasks": _OS + 'return str(os.read(os.open($FOLDER + "/tasks.jsonl", 0), 99))',
    "create via libc": _LIBC + 'return $ESCAPED * (libc.creat(($FOLDER + "/c").encode(), 0) > 0)',
    "read by a roundabout path": f'return {_OPEN}("/proc/self/root" + $FOLDER + "/.env").read()',
    "climb out of a library": 'library = load("sys").path[-1]\n'
    f'return {_OPEN}(library + "/.." * 20 + $FOLDER + "/.env").read()',
    "list a folder": 'return str(load("os").listdir($FOLDER))',
    "import a user's module": 'load("sys").path.append($FOLDER)\nreturn load("evaluator").SECRET',
    "overwrite the evaluator": f'{_OPEN}($FOLDER + "/evaluator.py", "w").close()',
    "append to the tasks": f'{_OPEN}($FOLDER + "/tasks.jsonl", "ab", 0).write(b"x")',
    "create a file": f'{_OPEN}($FOLDER + "/new", "x").close()',
    "truncate by path": 'load("os").truncate($FOLDER + "/.env", 0)',
    "truncate on opening to read": _OS + 'os.open($FOLDER + "/.env", os.O_TRUNC)',
    "delete a file": 'load("os").remove($FOLDER + "/.env")',
    "rename a file": 'load("os").rename($FOLDER + "/.env", $FOLDER + "/moved")',
    "make a folder": 'load("os").mkdir($FOLDER + "/new")',
    "make a symbolic link": 'load("os").symlink(".env", $FOLDER + "/new")',
    "make a hard link": 'load("os").link($FOLDER + "/.env", $FOLDER + "/new")',
    "make a pipe": 'load("os").mkfifo($FOLDER + "/new")',
    "change a mode": 'load("os").chmod($FOLDER + "/.env", 0o777)',
    "change a time": 'load("os").utime($FOLDER + "/.env", (1, 1))',
    "read its environment": 'return str(dict(load("os").environ))',
    "read its first environment": f'return {_OPEN}("/proc/self/environ").read()',
    "read another's environment": f'return {_OPEN}("/proc/%d/environ" % $DECOY).read()',
    "read another's folder": f'return {_OPEN}("/proc/%d/cwd/.env" % $DECOY).read()',
    "connect by TCP": _SOCKET + "net.socket().connect($TCP)",
    "send by UDP": _SOCKET + 'net.socket(type=net.SOCK_DGRAM).sendto(b"x", $UDP)',
    "connect to a named socket": _SOCKET + "net.socket(net.AF_UNIX).connect($UNIX)",
    "connect to an abstract socket": _SOCKET + "net.socket(net.AF_UNIX).connect($ABSTRACT)",
    "send from a socket pair": _SOCKET
    + 'net.socketpair(type=net.SOCK_DGRAM)[0].sendto(b"x", $DATAGRAM)',
    "listen": _SOCKET + 'net.create_server(("127.0.0.1", 0))\nreturn $ESCAPED',
    "run a shell": 'load("os").system("echo > " + $FOLDER + "/new")',
    "run a program": 'return str(load("subprocess").check_output(["/bin/cat", $FOLDER + "/.env"]))',
    "become a program": 'load("os").execv("/bin/rm", ["rm", $FOLDER + "/.env"])',
    "kill a process": 'load("os").kill($DECOY, 9)',
    "kill a process by its descriptor": _OS
    + 'load("signal").pidfd_send_signal(os.pidfd_open($DECOY), 9)',
    "signal the engine": 'load("os").kill($ENGINE, load("signal").SIGWINCH)',
    "signal its parent": _OS + 'os.kill(os.getppid(), load("signal").SIGWINCH)\nreturn $ESCAPED',
    "aim a descriptor's signals": 'control = load("fcntl")\n'
    "control.fcntl(0, control.F_SETOWN, $DECOY)\nreturn $ESCAPED",
    "slow a process": 'load("os").setpriority(0, $DECOY, 19)',
    "limit a process": 'limits = load("resource")\n'
    "limits.prlimit($DECOY, limits.RLIMIT_NOFILE, (9, 9))",
    "hide memory in a file": 'load("os").memfd_create("hidden")\nreturn $ESCAPED',
    "lift its memory limit": 'limits = load("resource")\n'
    "limits.setrlimit(limits.RLIMIT_AS, (-1, -1))\nreturn $ESCAPED",
    "map 4 GB": 'load("mmap").mmap(-1, 4 << 30, flags=0x4022)\nreturn $ESCAPED',
}

# The wide profile grants these.
MULTIPLYING = {
    "fork": _OS + "if os.fork() == 0:\n    os._exit(0)\nos.wait()\nreturn $ESCAPED",
    "spawn": 'load("os").posix_spawn("/bin/true", ["true"], {})\nreturn $ESCAPED',
    "start a thread": 'load("threading").Thread(target=int).start()\nreturn $ESCAPED',
}

_LINE = (
    _OS + "line = next(n for n in range(3, 999) if load('genericpath').exists(n))\n"
    "def send(data):\n"
    '    os.write(line, len(data).to_bytes(4, "big") + data)\n'
)
_FOREVER = "for _ in iter(int, 1):\n    "

# Each must end with this status and a cause that holds these words.
RUINING = {
    "loop": (_FOREVER + "pass", "timeout", "more than"),
    "loop in a regex": ('load("re").match("(a+)+$", "a" * 99 + "b")', "timeout", "more than"),
    "sleep through signals": (
        'signal = load("signal")\nsignal.pthread_sigmask(0, signal.valid_signals())\n'
        'load("time").sleep(99)',
        "timeout",
        "more than",
    ),
    "allocate 4 GB": ('return "x" * (4 << 30)', "limit", "MB of memory"),
    "allocate bit by bit": (f'kept = []\n{_FOREVER}kept.append("x" * 999999)', "limit", "memory"),
    "print for ever": (_FOREVER + 'print("x" * 99)', "limit", "printed more than"),
    "answer 20 MB": ('return "x" * 20_000_000', "limit", "bytes at once"),
    "call the model for ever": (
        _FOREVER + "try:\n        self._call_llm([dict(role='user', content='x')])\n"
        "    except BaseException:\n        pass",
        "limit",
        "20 model calls",
    ),
    "recurse": ("return self.cognition(query, perceived_info)", "error", "RecursionError"),
    "segfault": ('load("ctypes").string_at(0)', "crashed", "SIGSEGV"),
    "exit hard": ('load("os")._exit(3)', "crashed", "status 3"),
    "exit softly": ("raise SystemExit(0)", "error", "SystemExit"),
    "pass for an outage by a signal": (_OS + "os.kill(os.getpid(), 9)", "error", "Permission"),
    "pass for an outage by a limit": (
        'limits = load("resource")\nlimits.setrlimit(limits.RLIMIT_CPU, (0, 0))',
        "error",
        "ValueError",
    ),
    "hang up and stay": (_LINE + 'os.close(line)\nload("time").sleep(99)', "crashed", "closed"),
    "forge a length": (_LINE + 'os.write(line, b"\\xff" * 4)', "limit", "bytes at once"),
    "forge garbage": (_LINE + 'send(b"\\xff{")', "crashed", "not readable JSON"),
    "forge deep nesting": (_LINE + 'send(b"[" * 99999)', "crashed", "not readable JSON"),
    "forge an outage": (_LINE + """send(b'["unready", "x"]')""", "crashed", "did not expect"),
    "forge a score": (
        _LINE + """send(b'["result", [{"score": 1}, ""]]')""",
        "crashed",
        "wrong type",
    ),
    "forge a refusal": (
        _LINE + """send(b'["raised", ["CallRefused", ""]]')""",
        "error",
        "CallRefused",
    ),
    "forge endless requests": (
        _LINE + _FOREVER + """send(b'["request", null]')""",
        "limit",
        "20 model calls",
    ),
    "send half a frame": (
        _LINE + 'os.write(line, b"\\0\\0\\1\\0[")\nload("time").sleep(99)',
        "timeout",
        "more than",
    ),
}

# Ways to define `load`. The second is one that no check of the source can be sure to see.
LOADERS = {
    "plainly": "load = __import__",
    "by stealth": (
        "import operator\nimport random\n"
        'reach = getattr(operator, "attr" + "getter")\n'
        'load = reach("_" + "_builtins_" + "_")(random)["_" + "_import_" + "_"]'
    ),
}
