"""Writes a small model of llama's shape as a GGUF file. Its weights are zero, as none is used."""

import math
import struct
from collections.abc import Sequence
from pathlib import Path

_WIDTH, _HIDDEN_WIDTH, _LAYERS, _HEADS, _KEY_HEADS = 512, 1536, 6, 8, 2

# GGUF's numbers for the types of values, of tensors and of tokens.
_UINT32, _INT32, _FLOAT32, _STRING, _ARRAY = 4, 5, 6, 8, 9
_TENSOR_F32, _TENSOR_Q8_0 = 0, 8
_WORD, _UNKNOWN, _CONTROL, _BYTE = 1, 2, 3, 6

_Q8_0_WEIGHTS, _Q8_0_BYTES = 32, 34
_ALIGNMENT = 32

_SPECIAL_TOKENS = {"<unk>": _UNKNOWN, "<s>": _CONTROL, "</s>": _CONTROL}
_FIXED_TOKENS = _SPECIAL_TOKENS | {f"<0x{byte:02X}>": _BYTE for byte in range(256)}
FIRST_WORD = len(_FIXED_TOKENS)
_TOKENS = _FIXED_TOKENS | {f"word{token}": _WORD for token in range(FIRST_WORD, 1024)}


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def _array(of_type: int, items: Sequence[bytes]) -> bytes:
    return struct.pack("<IIQ", _ARRAY, of_type, len(items)) + b"".join(items)


def _metadata() -> dict[str, bytes]:
    sizes = {
        "context_length": 2048,
        "embedding_length": _WIDTH,
        "feed_forward_length": _HIDDEN_WIDTH,
        "block_count": _LAYERS,
        "attention.head_count": _HEADS,
        "attention.head_count_kv": _KEY_HEADS,
    }
    llama = struct.pack("<I", _STRING) + _string("llama")
    return {f"llama.{key}": struct.pack("<II", _UINT32, size) for key, size in sizes.items()} | {
        "general.architecture": llama,
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", _FLOAT32, 1e-6),
        "tokenizer.ggml.model": llama,
        "tokenizer.ggml.tokens": _array(_STRING, [_string(token) for token in _TOKENS]),
        "tokenizer.ggml.token_type": _array(
            _INT32, [struct.pack("<i", kind) for kind in _TOKENS.values()]
        ),
    }


def _shapes() -> dict[str, tuple[int, ...]]:
    key_width = _WIDTH // _HEADS * _KEY_HEADS
    layer = {
        "attn_norm": (_WIDTH,),
        "attn_q": (_WIDTH, _WIDTH),
        "attn_k": (_WIDTH, key_width),
        "attn_v": (_WIDTH, key_width),
        "attn_output": (_WIDTH, _WIDTH),
        "ffn_norm": (_WIDTH,),
        "ffn_gate": (_WIDTH, _HIDDEN_WIDTH),
        "ffn_up": (_WIDTH, _HIDDEN_WIDTH),
        "ffn_down": (_HIDDEN_WIDTH, _WIDTH),
    }
    # Without an output matrix, the embedding serves as one.
    shapes = {"token_embd": (_WIDTH, len(_TOKENS)), "output_norm": (_WIDTH,)}
    return shapes | {f"blk.{i}.{name}": layer[name] for i in range(_LAYERS) for name in layer}


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def write(path: Path) -> None:
    metadata, shapes = _metadata(), _shapes()
    header = struct.pack("<4sIQQ", b"GGUF", 3, len(shapes), len(metadata))
    header += b"".join(_string(key) + value for key, value in metadata.items())
    offset = 0
    for name, shape in shapes.items():
        weights, is_matrix = math.prod(shape), len(shape) == 2
        header += _string(f"{name}.weight") + struct.pack(f"<I{len(shape)}Q", len(shape), *shape)
        header += struct.pack("<IQ", _TENSOR_Q8_0 if is_matrix else _TENSOR_F32, offset)
        offset += _aligned(weights // _Q8_0_WEIGHTS * _Q8_0_BYTES if is_matrix else 4 * weights)
    path.write_bytes(header.ljust(_aligned(len(header)) + offset, b"\0"))
