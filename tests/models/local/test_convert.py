"""Safetensors to GGUF. test_model.py runs converted models."""

import json

import gguf
import numpy as np
import pytest

from truecast import ProviderError
from truecast.models.local.weights import resolve_weights

CONFIG = {
    "model_type": "llama",
    **dict.fromkeys(["hidden_size", "intermediate_size", "max_position_embeddings"], 256),
    **dict.fromkeys(["num_hidden_layers", "bos_token_id", "eos_token_id"], 1),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "vocab_size"], 3),
    "rope_theta": 1e4,
    "rms_norm_eps": 1e-5,
}
TOKENIZER = {
    "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
    "added_tokens": [],
}
# Rows of very different sizes, and one of zeros.
MATRIX = (np.random.default_rng(1).normal(size=(600, 256)) * np.arange(600)[:, None] / 600).astype("<f4")


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUECAST_MODELS", str(tmp_path / "models"))
    files = {"config": CONFIG, "tokenizer": TOKENIZER, "tokenizer_config": {"chat_template": "t"}}
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    entry = {"dtype": "F32", "shape": MATRIX.shape, "data_offsets": [0, MATRIX.nbytes]}
    index = json.dumps({"model.layers.0.mlp.up_proj.weight": entry}).encode()
    (tmp_path / "model.safetensors").write_bytes(len(index).to_bytes(8, "little") + index + MATRIX.tobytes())
    return tmp_path


def test_quantization_error_is_within_four_bits(checkpoint):
    (tensor,) = gguf.GGUFReader(resolve_weights(str(checkpoint))).tensors
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.ffn_up.weight", "Q4_K")
    error = np.abs(gguf.dequantize(tensor.data, tensor.tensor_type) - MATRIX)
    assert (error.max(1) <= np.ptp(MATRIX, axis=1) / 20).all()


def test_failed_conversion_leaves_no_partial_cache_entry(checkpoint, monkeypatch):
    def raise_disk_full(self, tensor):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(gguf.GGUFWriter, "write_tensor_data", raise_disk_full)
        with pytest.raises(ProviderError, match="No space left"):
            resolve_weights(str(checkpoint))
    assert gguf.GGUFReader(resolve_weights(str(checkpoint))).tensors[0].n_elements == MATRIX.size


def test_transformers_5_checkpoint_is_converted(checkpoint):
    config = {key: value for key, value in CONFIG.items() if key != "rope_theta"}
    config["rope_parameters"] = {"rope_type": "default", "rope_theta": 130000}
    (checkpoint / "config.json").write_text(json.dumps(config))
    (checkpoint / "tokenizer_config.json").unlink()
    (checkpoint / "chat_template.jinja").write_text("{{ messages }}")
    fields = gguf.GGUFReader(resolve_weights(str(checkpoint))).fields
    assert fields["llama.rope.freq_base"].contents() == 130000
    assert fields["tokenizer.chat_template"].contents() == "{{ messages }}"


def test_granite_multipliers_are_written(checkpoint):
    scales = {"attention_multiplier": 0.5, "embedding_multiplier": 12, "residual_multiplier": 0.25}
    config = CONFIG | scales | {"model_type": "granite", "logits_scaling": 8}
    (checkpoint / "config.json").write_text(json.dumps(config))
    (checkpoint / "tokenizer.json").write_text(
        json.dumps(TOKENIZER | {"pre_tokenizer": {"type": "ByteLevel"}})
    )
    fields = gguf.GGUFReader(resolve_weights(str(checkpoint))).fields
    keys = "attention.scale", "embedding_scale", "residual_scale", "logit_scale"
    assert [fields[f"granite.{key}"].contents() for key in keys] == [0.5, 12, 0.25, 8]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config", CONFIG | {"rope_scaling": {"factor": 8}}, "not plain RoPE"),
        ("config", CONFIG | {"rope_parameters": {"rope_type": "yarn"}}, "not plain RoPE"),
        ("config", CONFIG | {"model_type": "gpt2"}, "model_type is 'gpt2'"),
        ("config", CONFIG | {"model_type": "granite"}, "lacks attention_multiplier"),
        ("config", CONFIG | {"model_type": "smollm3", "no_rope_layer_interval": 2}, "interval is 2"),
        ("tokenizer", TOKENIZER | {"pre_tokenizer": None}, "pre_tokenizer is not supported"),
        ("tokenizer_config", {}, "no chat template"),
    ],
)
def test_unsupported_checkpoint_is_rejected(checkpoint, name, content, message):
    (checkpoint / f"{name}.json").write_text(json.dumps(content))
    with pytest.raises(ProviderError, match=message):
        resolve_weights(str(checkpoint))
