"""Convert a safetensors checkpoint to GGUF, with NumPy alone.

Only the architectures in `_ARCHITECTURES` are converted. With another tokenizer or position encoding,
llama.cpp would load the file and generate invalid text, so such a checkpoint is rejected.
"""

import json
import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter, LlamaFileType
from numpy.typing import NDArray

from truecast.core.errors import ProviderError
from truecast.models.local.tensors import StoredTensor, list_tensors, quantize_q4_k

type _Json = dict[str, Any]


@dataclass(frozen=True)
class _Architecture:
    """How one `model_type` differs from the others. All use the Llama tensor layout."""

    # The pre-tokenizer steps of tokenizer.json (type, or regex for `Split`), and llama.cpp's name for them.
    pre_tokenizer_steps: tuple[str, ...]
    pre_tokenizer_name: str
    # GGUF key templates of float parameters, by config.json key.
    scale_keys: Mapping[str, str] = field(default_factory=dict)
    # Values that llama.cpp hard-codes for the architecture, by config.json key.
    fixed_config: Mapping[str, object] = field(default_factory=dict)


_LLAMA_3_REGEX = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Each key is both the `model_type` of config.json and the GGUF architecture name.
_ARCHITECTURES = {
    "llama": _Architecture(("Digits", "ByteLevel"), "smollm"),
    "granite": _Architecture(
        ("ByteLevel",),
        "refact",
        scale_keys={
            "attention_multiplier": gguf.Keys.Attention.SCALE,
            "embedding_multiplier": gguf.Keys.LLM.EMBEDDING_SCALE,
            "residual_multiplier": gguf.Keys.LLM.RESIDUAL_SCALE,
            "logits_scaling": gguf.Keys.LLM.LOGIT_SCALE,
        },
    ),
    "smollm3": _Architecture(
        (_LLAMA_3_REGEX, "ByteLevel"),
        "smaug-bpe",  # The Llama 3 regex, without the BOS token that "llama-bpe" implies.
        fixed_config={"no_rope_layer_interval": 4, "use_sliding_window": False},
    ),
}
_Q4_K_BLOCK_SIZE = 256
_FILE_TYPES = {
    GGMLQuantizationType.Q4_K: LlamaFileType.MOSTLY_Q4_K_S,
    GGMLQuantizationType.Q8_0: LlamaFileType.MOSTLY_Q8_0,
}

# The files that `check_checkpoint` reads. Download them before the weights.
METADATA_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def check_checkpoint(directory: Path) -> None:
    """Raise `ProviderError` if the checkpoint cannot be converted. Reads `METADATA_FILES` only."""
    if reason := _find_incompatibility(directory):
        raise ProviderError(f"cannot convert this model: {reason}; name a GGUF copy of it instead", "setup")


def convert_checkpoint(directory: Path, output_path: Path) -> None:
    """Write a checkpoint that passed `check_checkpoint` to `output_path`, with one tensor in memory."""
    config = _read_json(directory / "config.json")
    quantization = GGMLQuantizationType.Q4_K
    if config["hidden_size"] % _Q4_K_BLOCK_SIZE or config["intermediate_size"] % _Q4_K_BLOCK_SIZE:
        quantization = GGMLQuantizationType.Q8_0  # Such models are small, and lose accuracy at 4 bits.
    writer = GGUFWriter(output_path, config["model_type"])
    writer.add_file_type(_FILE_TYPES[quantization])
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, config, directory)
    with closing(writer):
        _write_tensors(writer, config, directory, quantization)


def _find_incompatibility(directory: Path) -> str | None:
    config = _read_json(directory / "config.json")
    model_type = config.get("model_type")
    if model_type not in _ARCHITECTURES:
        return f"model_type is {model_type!r}, expected one of {', '.join(_ARCHITECTURES)}"
    architecture = _ARCHITECTURES[model_type]
    if _get_rope_theta(config) is None:
        return "its position encoding is not plain RoPE (rope_theta without scaling)"
    if missing_keys := [key for key in architecture.scale_keys if key not in config]:
        return f"config.json lacks {', '.join(missing_keys)}"
    for key, expected in architecture.fixed_config.items():
        if config.get(key, expected) != expected:
            return f"{key} is {config[key]!r}, expected {expected!r}"
    if _get_pre_tokenizer_steps(_read_json(directory / "tokenizer.json")) != architecture.pre_tokenizer_steps:
        return f"its pre_tokenizer is not supported for model_type {model_type!r}"
    if not _read_chat_template(directory):
        return "it has no chat template"
    return None


def _get_rope_theta(config: _Json) -> float | None:
    """The RoPE base frequency of a transformers 4 or 5 config, or None if it is absent or scaled."""
    parameters = config | (config.get("rope_parameters") or {}) | (config.get("rope_scaling") or {})
    default_type = "scaled" if "factor" in parameters else "default"
    is_plain = parameters.get("rope_type", parameters.get("type", default_type)) == "default"
    covers_head = parameters.get("partial_rotary_factor", 1) == 1
    return parameters.get("rope_theta") if is_plain and covers_head else None


def _get_pre_tokenizer_steps(tokenizer: _Json) -> tuple[str, ...]:
    root = tokenizer.get("pre_tokenizer") or {}
    steps = root.get("pretokenizers", [root])
    return tuple(step.get("pattern", {}).get("Regex") or step.get("type", "") for step in steps)


def _read_chat_template(directory: Path) -> str:
    """The template of a transformers 5 or 4 checkpoint, or an empty string if it has none."""
    path = directory / "chat_template.jinja"
    if path.exists():
        return path.read_text("utf-8")
    template = _read_json(directory / "tokenizer_config.json").get("chat_template")
    return template if isinstance(template, str) else ""


def _read_json(path: Path) -> _Json:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _add_hyperparameters(writer: GGUFWriter, config: _Json) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(_get_rope_theta(config) or 0.0)
    writer.add_rope_dimension_count(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    for config_key, gguf_key in _ARCHITECTURES[config["model_type"]].scale_keys.items():
        writer.add_float32(gguf_key.format(arch=writer.arch), config[config_key])


def _add_tokenizer(writer: GGUFWriter, config: _Json, directory: Path) -> None:
    tokenizer = _read_json(directory / "tokenizer.json")
    tokens = {token_id: token for token, token_id in tokenizer["model"]["vocab"].items()}
    token_types = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        token_types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    token_ids = range(config["vocab_size"])  # The embedding matrix may have more rows than there are tokens.
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_ARCHITECTURES[config["model_type"]].pre_tokenizer_name)
    writer.add_token_list([tokens.get(token_id, f"[PAD{token_id}]") for token_id in token_ids])
    writer.add_token_types([token_types.get(token_id, gguf.TokenType.UNUSED) for token_id in token_ids])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    eos_token_id = config["eos_token_id"]
    writer.add_eos_token_id(eos_token_id[0] if isinstance(eos_token_id, list) else eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_chat_template(directory))


def _write_tensors(
    writer: GGUFWriter, config: _Json, directory: Path, quantization: GGMLQuantizationType
) -> None:
    """Declare every tensor and write the header, then convert and write each tensor."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = []
    for tensor in list_tensors(directory):
        if gguf_name := names.get_name(tensor.name, try_suffixes=(".weight", ".bias")):
            tensor_type = _select_tensor_type(tensor, quantization)
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor_type))
            writer.add_tensor_info(gguf_name, tensor.shape, np.dtype(np.float32), size, tensor_type)
            tensors.append((tensor, tensor_type))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor, tensor_type in tensors:
        writer.write_tensor_data(_convert_tensor(tensor, tensor_type, config))


def _select_tensor_type(tensor: StoredTensor, quantization: GGMLQuantizationType) -> GGMLQuantizationType:
    if len(tensor.shape) == 1:
        return GGMLQuantizationType.F32
    is_embedding = tensor.name.split(".")[-2] in ("embed_tokens", "lm_head")
    return GGMLQuantizationType.Q8_0 if is_embedding else quantization


def _convert_tensor(tensor: StoredTensor, tensor_type: GGMLQuantizationType, config: _Json) -> NDArray[Any]:
    values = tensor.read_values()
    rope_head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    if head_count := rope_head_counts.get(tensor.name.split(".")[-2]):
        # Transformers stores the two halves of a head consecutively; llama.cpp interleaves them.
        values = values.reshape(head_count, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
    is_q4_k = tensor_type == GGMLQuantizationType.Q4_K
    return quantize_q4_k(values) if is_q4_k else gguf.quantize(values, tensor_type)
