"""The embedded worker: a T5 on CTranslate2. A reply depends on the request and its seed alone."""

from __future__ import annotations

import asyncio
import functools
import hashlib
import math
import os
import random
import re
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from evolver.errors import BadInput, MissingExtra

DEFAULT_MODEL = "google/flan-t5-small"
PROMPT_TOKENS = 1024  # attention costs the square of this
REPLY_TOKENS = 128  # a small T5 that writes more is repeating itself
SAMPLED_REPLIES = 4  # a sampled call draws among this many likeliest replies

_EXTRA = ("ctranslate2", "huggingface_hub", "safetensors", "tokenizers")
_LAYOUT = 1  # of a converted folder; raise it when conversion changes


@dataclass(frozen=True)
class LocalReply:
    text: str
    prompt_tokens: int
    completion_tokens: int
    truncated: bool  # the reply was cut off at its token cap


class LocalModel:
    def __init__(self, name: str | None = None) -> None:
        """`name` is a model on the Hugging Face hub, or a folder that holds one."""
        self.name = name or DEFAULT_MODEL
        self._loading = asyncio.Lock()
        self._decoder: _Decoder | None = None
        self._cores = _usable_cores()
        self._threads = ThreadPoolExecutor(self._cores, thread_name_prefix="local-model")

    async def load(self) -> None:
        """Download and convert the model, unless that was done before, and open it."""
        await self._loaded()

    async def complete(
        self, messages: Sequence[Mapping[str, str]], temperature: float, max_tokens: int, seed: int
    ) -> LocalReply:
        decoder = await self._loaded()
        prompt = "\n\n".join(message["content"] for message in messages)  # T5 knows no roles
        cap = max(1, min(max_tokens, REPLY_TOKENS))
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, decoder.reply, prompt, temperature, cap, seed
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._decoder = None

    async def _loaded(self) -> _Decoder:
        async with self._loading:
            if self._decoder is None:
                if not all(map(find_spec, _EXTRA)):
                    raise MissingExtra("The local model", "local")
                source, folder = _locate(self.name)
                if not folder.exists():
                    await _install(source, folder)
                self._decoder = await asyncio.to_thread(_Decoder, folder, self._cores)
            return self._decoder


class _Decoder:
    """Decodes each prompt alone, since int8 results shift with what else is in a batch."""

    def __init__(self, folder: Path, cores: int) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._translator = ctranslate2.Translator(
                str(folder), compute_type="int8", inter_threads=cores, intra_threads=1
            )
        except Exception as error:  # neither library has an error class of its own
            cause = " ".join(str(error).split())
            raise BadInput(f"The model in {folder} is damaged; delete it: {cause}") from error
        self._likeliest = functools.lru_cache(maxsize=1024)(self._search)

    def reply(self, prompt: str, temperature: float, cap: int, seed: int) -> LocalReply:
        """CTranslate2's sampler has one stream for each thread, which no request can seed.

        So we search for the likeliest replies and draw among them. The search is cached, which
        makes a vote cost about as much as one of its calls.
        """
        prompt = _without_middle(prompt, 16 * PROMPT_TOKENS)  # spares tokenising megabytes
        if temperature <= 0:
            return self._likeliest(prompt, cap, 1)[0][0]
        replies, scores = zip(*self._likeliest(prompt, cap, SAMPLED_REPLIES), strict=True)
        weights = [math.exp((score - max(scores)) / temperature) for score in scores]
        drawn: LocalReply = random.Random(seed).choices(replies, weights)[0]
        return drawn

    def _search(self, prompt: str, cap: int, count: int) -> list[tuple[LocalReply, float]]:
        """The `count` likeliest replies, each with its log probability."""
        encodable = prompt.encode(errors="replace").decode()
        ids = self._tokenizer.encode(encodable, encode_special_tokens=True).ids
        if len(ids) > PROMPT_TOKENS:
            ids = ids[: PROMPT_TOKENS // 4] + ids[-(PROMPT_TOKENS * 3 // 4) :]
        [found] = self._translator.translate_batch(
            [[self._tokenizer.id_to_token(number) for number in ids]],
            beam_size=count,
            num_hypotheses=count,
            length_penalty=0,
            max_input_length=0,
            max_decoding_length=cap,
            return_scores=count > 1,
        )
        replies = [
            LocalReply(self._text(tokens), len(ids), len(tokens), truncated=len(tokens) >= cap)
            for tokens in found.hypotheses
        ]
        return list(zip(replies, found.scores or [0.0], strict=True))

    def _text(self, tokens: Sequence[str]) -> str:
        ids = [number for number in map(self._tokenizer.token_to_id, tokens) if number is not None]
        return self._tokenizer.decode(ids, skip_special_tokens=True).strip()


def _without_middle(text: str, limit: int) -> str:
    """The question stands at one end or the other."""
    return text if len(text) <= limit else f"{text[: limit // 4]} {text[-(limit * 3 // 4) :]}"


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _locate(name: str) -> tuple[str, Path]:
    """Where the model comes from, and where its converted form is kept."""
    path = Path(os.path.expanduser(name))
    identity: list[object] = [_LAYOUT]
    if os.path.isdir(path):
        name = str(path.resolve())
        files = sorted(file for file in path.iterdir() if file.is_file())
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    elif not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise BadInput(f"The local model {name!r} is neither a folder nor a name like owner/model.")
    key = hashlib.sha256(repr([name, identity]).encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return name, cache / "evolver" / "models" / f"{Path(name).name}-{key}"


async def _install(source: str, folder: Path) -> None:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "evolver.models.local_install", source, folder),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        cause = output.decode(errors="replace").strip() or f"exit status {process.returncode}"
        raise BadInput(f"Cannot load the local model {source!r}: {cause}")
