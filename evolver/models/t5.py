"""Convert a T5 from safetensors to CTranslate2 int8, with numpy alone."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec
from numpy.typing import NDArray
from safetensors import deserialize
from tokenizers import Tokenizer

Weights = Mapping[str, NDArray[np.float32]]

_ACTIVATIONS = {"relu": "RELU", "gated-relu": "RELU", "gelu": "GELU", "gated-gelu": "GELUTanh"}


def convert(source: Path, target: Path) -> None:
    """Write the model and its tokenizer to the existing folder `target`."""
    config = json.loads((source / "config.json").read_bytes())
    weights = _read_weights(source)
    feed_forward = config.get("feed_forward_proj", "relu")
    spec = TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=getattr(Activation, _ACTIVATIONS[feed_forward]),
        ffn_glu=feed_forward.startswith("gated"),
        relative_attention_bias=True,
        rms_norm=True,
    )
    reach = config.get("relative_attention_max_distance", 128)
    _fill_stack(spec.encoder, "encoder", weights, reach)
    _fill_stack(spec.decoder, "decoder", weights, reach)
    embeddings = weights["shared.weight"]
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = embeddings
    spec.decoder.projection.weight = weights.get("lm_head.weight", embeddings)
    if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
        spec.decoder.scale_outputs = config["d_model"] ** -0.5

    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokenizer.truncation = tokenizer.padding = None
    tokenizer.save(str(target / "tokenizer.json"))
    lookup = tokenizer.compile().id_to_token
    tokens = [lookup(number) or f"<unused_{number}>" for number in range(len(embeddings))]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    start = tokens[config.get("decoder_start_token_id", 0)]
    spec.config.bos_token = spec.config.decoder_start_token = start
    spec.config.eos_token = tokens[config.get("eos_token_id", 1)]
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


def _read_weights(folder: Path) -> Weights:
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise ValueError("it has no model.safetensors")
    return {
        name: _floats(tensor["data"], tensor["dtype"]).reshape(tensor["shape"])
        for file in files
        for name, tensor in deserialize(file.read_bytes())  # type: ignore[no-untyped-call]
    }


def _floats(data: bytes, kind: str) -> NDArray[np.float32]:
    stored: NDArray[Any] = np.frombuffer(data, {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}[kind])
    if kind == "BF16":  # numpy lacks it, but it is the upper half of a float32
        stored = (stored.astype("<u4") << 16).view("<f4")
    return stored.astype(np.float32, copy=False)


def _fill_stack(stack: Any, side: str, weights: Weights, reach: int) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights[f"{side}.final_layer_norm.weight"]
    positions = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    for number, layer in enumerate(stack.layer):
        block = f"{side}.block.{number}.layer"
        _fill_attention(layer.self_attention, weights, f"{block}.0", "SelfAttention", "qkv", "o")
        layer.self_attention.relative_attention_bias = positions  # all layers share the first's
        layer.self_attention.relative_attention_max_distance = np.int32(reach)
        if side == "decoder":
            cross = layer.attention
            _fill_attention(cross, weights, f"{block}.1", "EncDecAttention", "q", "kv", "o")
        _fill_feed_forward(layer.ffn, weights, f"{block}.{2 if side == 'decoder' else 1}")


def _fill_attention(spec: Any, weights: Weights, layer: str, kind: str, *fused: str) -> None:
    spec.queries_scale = 1.0
    spec.layer_norm.gamma = weights[f"{layer}.layer_norm.weight"]
    for linear, parts in zip(spec.linear, fused, strict=True):
        linear.weight = np.concatenate([weights[f"{layer}.{kind}.{part}.weight"] for part in parts])


def _fill_feed_forward(spec: Any, weights: Weights, layer: str) -> None:
    spec.layer_norm.gamma = weights[f"{layer}.layer_norm.weight"]
    gated = hasattr(spec, "linear_0_noact")
    inputs = {"linear_0": "wi_0", "linear_0_noact": "wi_1"} if gated else {"linear_0": "wi"}
    for ours, theirs in (inputs | {"linear_1": "wo"}).items():
        getattr(spec, ours).weight = weights[f"{layer}.DenseReluDense.{theirs}.weight"]
