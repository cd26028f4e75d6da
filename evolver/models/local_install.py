"""Download and convert a T5: `python -m evolver.models.local_install NAME TARGET`.

A process of its own can be stopped at once, and gives back the memory that conversion takes.
Progress goes to stderr, and the cause of a failure to stdout.
"""

from __future__ import annotations

import json
import logging
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, snapshot_download

from evolver.models.t5 import convert


def install(name: str, target: Path) -> None:
    """`target` appears whole or not at all. Of two processes, one works and the other waits."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():
            return
        source = _fetch(name)
        partial = Path(f"{target}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        convert(source, partial)
        partial.rename(target)


def _fetch(name: str) -> Path:
    if Path(name).is_dir():
        _require_t5(Path(name, "config.json"))
        return Path(name)
    _require_t5(Path(hf_hub_download(name, "config.json")))  # before any weights are fetched
    print(f"Downloading and converting {name}. This happens once.", file=sys.stderr, flush=True)
    wanted = ["config.json", "tokenizer.json", "model*.safetensors"]
    return Path(snapshot_download(name, allow_patterns=wanted))


def _require_t5(config: Path) -> None:
    kind = json.loads(config.read_bytes()).get("model_type")
    if kind not in ("t5", "mt5"):
        raise ValueError(f"its model_type is {kind!r}, and only a T5 runs locally")


def main(name: str, target: str) -> int:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        install(name, Path(target))
    except KeyError as error:
        print(f"it is not a T5 of a known layout: {error} is missing or unsupported")
    except Exception as error:  # the hub, tokenizers and safetensors share no error class
        print(" ".join(str(error).split()) or type(error).__name__)
    except KeyboardInterrupt:
        print("the download was interrupted")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
