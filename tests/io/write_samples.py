"""Writes tests/io/samples: the same few numbers in every form, through the libraries that define the formats.

Needs numpy, ml_dtypes, torch, safetensors and gguf. tests/io/samples.hpp holds the same numbers.
"""

import json
import os
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import torch
from safetensors.torch import save_file

VALUES = ((np.arange(256) * 37 % 97 - 48) / 8).astype(np.float32).reshape(4, 64)
CODES = ((np.arange(256) * 7 + 3) % 256).astype(np.uint8).reshape(2, 4, 32)
SCALES = (120 + np.arange(16)).astype(np.uint8).reshape(2, 4, 2)


class RunsACommand:
    def __reduce__(self) -> tuple[object, tuple[str]]:
        return os.mkdir, ("made-by-the-pickle",)


def unpacked_codes() -> np.ndarray:
    return np.stack([CODES & 15, CODES >> 4], axis=-1).reshape(2, 4, 64)


def write_numpy(folder: Path) -> None:
    bf16 = VALUES.astype(ml_dtypes.bfloat16)
    forms = {
        "void": bf16,
        "uint16": bf16.view(np.uint16),
        "int16": bf16.view(np.int16),
        "uint8": bf16.view(np.uint8),
        "f16": VALUES.astype(np.float16),
        "f64": VALUES.astype(np.float64),
        "big_endian": VALUES.astype(">f4"),
        "fortran": np.asfortranarray(bf16),
    }
    np.save(folder / "values.npy", np.asfortranarray(VALUES))
    np.savez(folder / "values.npz", **forms)
    np.savez_compressed(folder / "values_compressed.npz", **forms)
    np.savez(
        folder / "odd.npz",
        f16_view=VALUES.astype(np.float16).view(np.uint16),
        f32_bytes=VALUES.view(np.uint8),
        codes=CODES,
        thirds=VALUES.astype(np.float64) / 3,
        objects=np.array([{}], dtype=object),
        empty=np.zeros((0, 64), np.float32),
    )
    np.savez(
        folder / "unpacked.npz",
        data=unpacked_codes().view(ml_dtypes.float4_e2m1fn),
        scale=SCALES.view(ml_dtypes.float8_e8m0fnu),
    )


def write_torch(folder: Path) -> None:
    x = torch.from_numpy(VALUES).bfloat16()
    marked = x.clone()
    marked.is_shuffled = True
    forms = {
        "plain": x,
        "f16": x.half(),
        "column_major": x.float().T.contiguous().T,
        "window": torch.nn.functional.pad(x, (3, 5, 2, 1))[2:6, 3:67],
        "every_other": x.repeat_interleave(2, dim=1)[:, ::2],
        "parameter": torch.nn.Parameter(x),
        "marked": marked,
        "nested": {"pair": (1.5, [x]), 7: x},
    }
    torch.save(forms, folder / "values.pt")
    torch.save(x, folder / "values_protocol5.pt", pickle_protocol=5)
    torch.save(x, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save({"x": x, "trap": RunsACommand()}, folder / "trap.pt")
    torch.save(torch.ones(1).expand(1 << 20, 1 << 20), folder / "expanded.pt")
    save_file({"bf16": x, "f16": x.half(), "f32": x.float()}, folder / "values.safetensors", {"format": "pt"})
    x.view(torch.uint8).numpy().tofile(folder / "values.bin")
    (folder / "values.meta").write_text(f"{x.shape}\n{x.dtype}\n")


def write_checkpoints(folder: Path) -> None:
    codes, scales = torch.from_numpy(CODES), torch.from_numpy(SCALES)
    typed = {"w": codes.view(torch.float4_e2m1fn_x2), "w_scale": scales.view(torch.float8_e8m0fnu)}
    save_file(typed, folder / "typed.safetensors")
    typed["w_scale"] = typed["w_scale"].view(torch.uint8).mT.contiguous().mT.view(torch.float8_e8m0fnu)
    torch.save(typed, folder / "typed.pt")

    blocks = codes.view(2, 4, 2, 16)
    shards = {
        "model-1.safetensors": {
            "oss.proj_blocks": blocks,
            "original.blocks": blocks,
            "quark.weight": codes,
            "compressed.weight_packed": codes,
            "nv.weight_packed": codes,
            "modelopt.weight": codes,
        },
        "model-2.safetensors": {
            "oss.proj_scales": scales,
            "original.scales": scales,
            "quark.weight_scale": scales,
            "compressed.weight_scale": scales,
            "nv.weight_scale": scales.repeat(1, 1, 2),
            "nv.weight_global_scale": torch.ones(1),
            "modelopt.weight_scale": scales.repeat(1, 1, 2).view(torch.float8_e4m3fn),
        },
    }
    model = folder / "model"
    model.mkdir(exist_ok=True)
    for shard, tensors in shards.items():
        save_file({name: tensor.clone() for name, tensor in tensors.items()}, model / shard)
    index = {"weight_map": {name: shard for shard, tensors in shards.items() for name in tensors}}
    (model / "model.safetensors.index.json").write_text(json.dumps(index, indent=1) + "\n")


def write_gguf(folder: Path) -> None:
    halves = unpacked_codes().reshape(2, 4, 2, 2, 16)
    blocks = np.concatenate([SCALES[..., None], halves[..., 0, :] | halves[..., 1, :] << 4], axis=-1).reshape(2, 4, 34)
    writer = gguf.GGUFWriter(folder / "model.gguf", "sample")
    writer.add_custom_alignment(64)
    writer.add_array("words", ["one", "two"])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_tensor("experts.weight", blocks, raw_dtype=gguf.GGMLQuantizationType.MXFP4)
    writer.add_tensor("decoded", gguf.dequantize(blocks, gguf.GGMLQuantizationType.MXFP4))
    writer.add_tensor("values", VALUES)
    q8 = gguf.GGMLQuantizationType.Q8_0
    writer.add_tensor("q8", gguf.quantize(VALUES, q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    for write in (write_numpy, write_torch, write_checkpoints, write_gguf):
        write(Path(__file__).parent / "samples")
