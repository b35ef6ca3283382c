"""Holds every MX format to gfloat, microxcaling, torchao and ml_dtypes, bit for bit.

The digests are of those libraries' own outputs, so they pin the model where the libraries are not installed.
"""

import hashlib

import ml_dtypes
import mxverify
import numpy as np
import pytest

TYPES = {
    "mxfp4": ml_dtypes.float4_e2m1fn,
    "mxfp8_e4m3": ml_dtypes.float8_e4m3fn,
    "mxfp8_e5m2": ml_dtypes.float8_e5m2,
    "mxfp6_e2m3": ml_dtypes.float6_e2m3fn,
    "mxfp6_e3m2": ml_dtypes.float6_e3m2fn,
}

# From gfloat 0.5.2, microxcaling 7bc41952de39 and torchao 0.18.0: the five formats' outputs, in the order above.
DIGESTS = {
    "ocp_gfloat": "dd09742ccb21a7c2",
    "ocp_microxcaling_even": "a55370d8cbb7b013",
    "ocp_microxcaling_nearest": "110a1bf46ac70e3e",
    "torchao_floor": "dd09742ccb21a7c2",
    "torchao_ceil": "b7eeca7f2056f596",
    "torchao_rceil": "6cb8fd39e764c8aa",
    "torchao_even": "0557c13bf40a50e0",
}


def every_code(name):
    return np.arange(1 << ml_dtypes.finfo(TYPES[name]).bits, dtype=np.uint8)


def with_neighbours(values):
    bits = np.asarray(values, ml_dtypes.bfloat16).view(np.uint16)
    return np.concatenate([bits - 1, bits, bits + 1]).view(ml_dtypes.bfloat16).astype(np.float32)


def inputs(name):
    """Every code and midpoint with its neighbours in bf16, under maxima on and beside each rule's threshold."""
    values = every_code(name).view(TYPES[name]).astype(np.float32)
    codes = np.unique(np.abs(values[np.isfinite(values)]))
    points = with_neighbours(np.concatenate([codes[1:], (codes[1:] + codes[:-1]) / 2]))
    points = np.concatenate([points, -points, [0.0, -0.0]])
    points = np.resize(points, (-(-len(points) // 31), 31))
    maxima = with_neighbours([1, 1.5, 1.75, 1.875, 1.9375]) * 2 ** np.floor(np.log2(codes[-1]))
    blocks = np.concatenate([np.insert(np.clip(points, -top, top), 5, top, axis=1) for top in maxima])
    return np.ldexp(blocks, np.resize([0, -60, 7, 90, -3], (len(blocks), 1))).astype(np.float32)


def by_gfloat(x, name, _):
    gfloat = pytest.importorskip("gfloat")
    block_format = getattr(pytest.importorskip("gfloat.formats"), f"format_info_{name.replace('fp4', 'fp4_e2m1')}")
    scales = [gfloat.compute_scale_amax(block_format.etype.emax, block) for block in x.astype(np.float64)]
    blocks = [list(gfloat.encode_block(block_format, s, block / s)) for s, block in zip(scales, x, strict=True)]
    return np.array([list(gfloat.decode_block(block_format, block)) for block in blocks]), np.array(blocks)[:, 0]


def by_microxcaling(x, name, rule):
    """It gives only the values, and not the scales."""
    quantize = pytest.importorskip("mx.mx_ops")._quantize_mx
    x = pytest.importorskip("torch").from_numpy(x)
    return quantize(x, 8, name.removeprefix("mx"), axes=[-1], block_size=32, round=rule).numpy(), None


def by_torchao(x, name, rule):
    torch = pytest.importorskip("torch")
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    typed = {"mxfp4": torch.float4_e2m1fn_x2, "mxfp8_e4m3": torch.float8_e4m3fn, "mxfp8_e5m2": torch.float8_e5m2}
    element = typed.get(name, name.removeprefix("mx"))
    scale, data = mx.to_mx(torch.from_numpy(x), element, 32, mx.ScaleCalculationMode[rule.upper()])
    return mx.to_dtype(data, scale, element, 32, torch.float32).numpy(), scale.view(torch.uint8).numpy()


def by_model(x, name, convention):
    data, scale = mxverify.quantize(x, convention, format=name)
    return mxverify.dequantize(data, scale, format=name), None if "microxcaling" in convention else scale


def by_library(x, name, convention):
    library = by_gfloat if "gfloat" in convention else by_torchao if "torchao" in convention else by_microxcaling
    return library(x, name, convention.rpartition("_")[2])


def digest(quantize, convention):
    result = hashlib.sha256()
    for name in TYPES:
        values, scales = quantize(inputs(name), name, convention)
        result.update(values.astype("<f4").tobytes() + (b"" if scales is None else scales.astype(np.uint8).tobytes()))
    return result.hexdigest()[:16]


@pytest.mark.parametrize("convention", DIGESTS)
def test_the_model_gives_what_was_recorded(convention):
    assert digest(by_model, convention) == DIGESTS[convention]


@pytest.mark.parametrize("convention", DIGESTS)
def test_an_installed_library_gives_what_was_recorded(convention):
    assert digest(by_library, convention) == DIGESTS[convention]


@pytest.mark.parametrize("name", TYPES)
def test_every_code_decodes_as_in_ml_dtypes(name):
    codes = np.resize(every_code(name), (8, 32))
    bits = np.unpackbits(codes[..., None], axis=-1, count=ml_dtypes.finfo(TYPES[name]).bits, bitorder="little")
    packed = np.packbits(bits.reshape(8, -1), axis=-1, bitorder="little")
    ours = mxverify.dequantize(packed, np.full((8, 1), 127, np.uint8), format=name)
    theirs = codes.view(TYPES[name]).astype(np.float32)
    assert np.array_equal(ours, theirs, equal_nan=True)
    assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))
