"""Reading tensors from safetensors files, and packing them as Q4_K."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NUMPY_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class StoredTensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    path: Path
    offset: int

    def read_values(self) -> NDArray[np.float32]:
        count = int(np.prod(self.shape))
        values = np.fromfile(self.path, _NUMPY_DTYPES[self.dtype], count, offset=self.offset)
        if self.dtype == "BF16":  # The upper 16 bits of a float32.
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(self.shape)


def list_tensors(directory: Path) -> Iterator[StoredTensor]:
    """Parse the files directly, because the safetensors library cannot load bfloat16 into NumPy.

    A file is an 8-byte header size, a JSON header, and the tensor data.
    """
    for path in sorted(directory.glob("model*.safetensors")):
        with path.open("rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
            data_offset = stream.tell()
        header.pop("__metadata__", None)
        for name, entry in header.items():
            offset = data_offset + entry["data_offsets"][0]
            yield StoredTensor(name, tuple(entry["shape"]), entry["dtype"], path, offset)


def quantize_q4_k(matrix: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Pack a matrix as Q4_K, which the gguf library reads but does not write.

    A weight is `step * level - offset` with a 4-bit level. Each group of 32 weights has its own step and
    offset, as 6-bit multiples of two float16 values that a block of 8 groups shares.
    """
    groups = matrix.reshape(-1, 8, 32)
    # Slices that fit in the CPU cache are several times faster than the whole matrix.
    blocks = [_pack_q4_k_blocks(groups[start : start + 512]) for start in range(0, len(groups), 512)]
    return np.concatenate(blocks).reshape(len(matrix), -1)


def _pack_q4_k_blocks(groups: NDArray[np.float32]) -> NDArray[np.uint8]:
    weights = np.ascontiguousarray(groups.transpose(2, 0, 1))  # Axes: weight, block, group.
    offset = -np.minimum(weights.min(0), 0)
    step_unit, steps = _quantize_to_six_bits((weights.max(0) + offset) / 15)
    offset_unit, offsets = _quantize_to_six_bits(offset)
    shifted = weights + offsets * offset_unit.astype("f4")
    levels = _round_to_levels(shifted, steps * step_unit.astype("f4"), 15).transpose(1, 2, 0)
    fields = [
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        steps[:, :4] | steps[:, 4:] >> 4 << 6,
        offsets[:, :4] | offsets[:, 4:] >> 4 << 6,
        steps[:, 4:] & 15 | offsets[:, 4:] << 4,
        (levels[:, 0::2] | levels[:, 1::2] << 4).reshape(len(groups), -1),
    ]
    return np.concatenate(fields, axis=1)


def _quantize_to_six_bits(values: NDArray[Any]) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    unit = (values.max(1, keepdims=True) / 63).astype(np.float16)
    return unit, _round_to_levels(values, unit, 63)


def _round_to_levels(values: NDArray[Any], unit: NDArray[Any], max_level: int) -> NDArray[np.uint8]:
    levels: NDArray[Any] = np.rint(values / np.maximum(unit, np.float32(1e-12))).clip(0, max_level)
    return levels.astype(np.uint8)
