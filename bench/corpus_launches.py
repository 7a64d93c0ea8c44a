"""Launches of compute kernels from two published crates, each at a scale `s`.

The first draw was looked at while tuning. The second was run only afterwards. The third adds other families, and
the largest kernels.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

NUMR = "numr-1.2.0/src/runtime/wgpu/shaders"
RLX = "rlx-wgpu-0.2.19/src/kernels"

Params = dict[str, int]


@dataclass(frozen=True)
class Launch:
    """A buffer is a list of words, or a number of random floats. Fields of the uniform that are left out are zero."""

    path: str
    entry: str
    threads: tuple[int, ...]
    uniform: str
    params: Params
    buffers: dict[str, int | list[int]]


def _bits(number: float) -> int:
    return int(struct.unpack("<I", struct.pack("<f", number))[0])


def _numr(
    file: str, entry: str, threads: tuple[int, ...], uniform: str, params: Params, **buffers: int | list[int]
) -> Launch:
    return Launch(f"{NUMR}/{file}.wgsl", entry, threads, uniform, params, buffers)


def _rlx(file: str, threads: tuple[int, ...], params: Params, entry: str = "", **regions: int) -> Launch:
    """These kernels keep their tensors in one buffer, at offsets that the uniform gives."""
    offsets, end = {}, 0
    for name, length in regions.items():
        offsets[name], end = end, end + length
    return Launch(f"{RLX}/{file}.wgsl", entry or file, threads, "params", params | offsets, {"arena": end})


def transpose(s: int) -> Launch:
    rows, columns = 200 * s, 312 * s
    n = rows * columns
    launch = _rlx("transpose", (n,), {"rank": 2, "out_total": n}, in_off=n, out_off=n)
    launch.buffers["axis_meta"] = [columns, rows, 1, columns]
    return launch


def conv2d(s: int) -> Launch:
    side, c = 14 * s, 16
    n = c * side * side
    params = dict.fromkeys(["batch", "stride_h", "stride_w", "pad_h", "pad_w", "dilation_h", "dilation_w", "groups"], 1)
    params |= dict.fromkeys(["height", "width", "output_h", "output_w"], side)
    params |= {"c_in": c, "c_out": c, "kernel_h": 3, "kernel_w": 3}
    buffers = {"conv2d_input": n, "conv2d_weight": 9 * c * c, "conv2d_bias": 1, "conv2d_output": n}
    return _numr("conv2d_f32", "conv2d_f32", (n,), "conv2d_params", params, **buffers)


def _attention(s: int, entry: str, threads_per_row: int) -> Launch:
    heads, seq, dim = 4, 50 * s, 64
    n = heads * seq * dim
    params = {"batch": 1, "heads": heads, "kv_heads": heads, "seq_q": seq, "seq_k": seq, "head_dim": dim}
    params |= {"mask_kind": 1, "scale_bits": _bits(0.125)}
    for tensor in "qkvo":
        params |= {f"{tensor}_head_stride": seq * dim, f"{tensor}_seq_stride": dim}
    return _rlx("attention", (heads * seq * threads_per_row,), params, entry, q_off=n, k_off=n, v_off=n, out_off=n)


def attention(s: int) -> Launch:
    return _attention(s, "attention", 1)


def dequant_gemm(s: int) -> Launch:
    m, k, n = 50 * s, 256, 100 * s
    buffers: dict[str, int | list[int]] = {"xarr": m * k, "outarr": m * n}
    buffers["warr"] = [(at * 2654435761) & 0x3BFF3BFF for at in range(n * k // 32 * 34 // 4 + 1)]
    threads = (math.ceil(n / 64) * 16, math.ceil(m / 64) * 16)
    return Launch(
        f"{RLX}/dequant_gemm_q8_0.wgsl", "dequant_gemm_q8_0", threads, "params", {"m": m, "k": k, "n": n}, buffers
    )


def q_matmul(s: int) -> Launch:
    m, k, n = 24 * s, 128, 100 * s
    launch = _rlx("q_matmul", (m * n // 4,), {"m": m, "k": k, "n": n, "mult": _bits(0.001)}, x_off=m * k, w_off=k * n)
    end = m * k + k * n
    launch.params.update(w_off=4 * m * k, bias_off=end, out_off=4 * (end + n))
    launch.buffers["arena"] = end + n + m * n
    return launch


def cumsum(s: int) -> Launch:
    outer, inner = 200 * s, 250 * s
    return _rlx("cumsum", (outer,), {"outer": outer, "inner": inner}, in_off=outer * inner, out_off=outer * inner)


def layernorm(s: int) -> Launch:
    outer, inner = 100 * s, 200 * s
    n, params = outer * inner, {"outer": outer, "inner": inner, "eps_bits": _bits(1e-5)}
    return _rlx("layernorm", (64 * outer,), params, "norm", in_off=n, out_off=n, gamma_off=inner, beta_off=inner)


def gemv(s: int) -> Launch:
    k, n = 400 * s, 150 * s
    params = {"M": 1, "K": k, "N": n}
    return _numr("gemv_bt", "gemv_bt_f32", (256 * n,), "gemv_params", params, gemv_a=k, gemv_b=n * k, gemv_c=n)


def matmul_wide(s: int) -> Launch:
    m, k, n = 100 * s, 90 * s, 110 * s
    params = {"m": m, "k": k, "n": n, "batch": 1, "act_id": 0}
    threads = (math.ceil(n / 64) * 8, math.ceil(m / 32) * 8)
    return _rlx("matmul_wide", threads, params, a_off=m * k, b_off=k * n, c_off=m * n)


def fft_stockham(s: int) -> Launch:
    batch = 30 * s * s
    params = {"n": 256, "log_n": 8, "scale": _bits(1), "batch_size": batch}
    buffers = {"fft_input": 512 * batch, "fft_output": 512 * batch}
    return _numr("stockham_fft", "stockham_fft_small", (256 * batch,), "fft_params", params, **buffers)


def hadamard(s: int) -> Launch:
    rows = 12 * s * s
    n, params = rows * 4096, {"rows": rows, "last_dim": 4096, "block_size": 4096, "scale": _bits(1 / 64)}
    return _numr("fwht_local_f32", "fwht_local_f32", (256 * rows,), "params", params, input=n, signs=1, output=n)


def sort_tiles(s: int) -> Launch:
    n = 8192 * s * s
    params = {"sort_size": n, "padded_size": n, "total_padded": n, "segment_count": 1, "outer_size": 1, "inner_size": 1}
    buffers: dict[str, int | list[int]] = {"buffer_0": n, "buffer_1": n, "buffer_2": list(range(n))}
    return Launch(f"{NUMR}/sort_global.wgsl", "sort_global_tiles", (n // 2,), "params", params, buffers)


def pool2d(s: int) -> Launch:
    c, side = 16, 28 * s
    n = c * side * side
    params = {
        "n": 1,
        "c": c,
        "h": 2 * side,
        "w": 2 * side,
        "h_out": side,
        "w_out": side,
        "kh": 3,
        "kw": 3,
        "sh": 2,
        "sw": 2,
        "ph": 1,
        "pw": 1,
        "op": 2,
    }
    return _rlx("pool2d", (n,), params, in_off=4 * n, out_off=n)


def distances(s: int) -> Launch:
    n, m, d = 60 * s, 100 * s, 48
    params = {"n": n, "m": m, "d": d}
    return _numr("distance_cdist_f32", "main", (n * m,), "params", params, x=n * d, y=m * d, out=n * m)


def argmax(s: int) -> Launch:
    outer, inner = 50 * s, 1000 * s
    return _rlx("argmax", (256 * outer,), {"outer": outer, "inner": inner}, in_off=outer * inner, out_off=outer)


def conv1d(s: int) -> Launch:
    c, length = 24, 150 * s * s
    params = {
        "n": 1,
        "c_in": c,
        "c_out": c,
        "l": length,
        "l_out": length,
        "kl": 5,
        "sl": 1,
        "pl": 2,
        "dl": 1,
        "groups": 1,
    }
    return _rlx("conv1d", (c * length,), params, in_off=c * length, w_off=5 * c * c, out_off=c * length)


def depthwise(s: int) -> Launch:
    side, c = 28 * s, 32
    n = c * side * side
    params = dict.fromkeys(
        ["batch", "stride_h", "stride_w", "pad_h", "pad_w", "dilation_h", "dilation_w", "has_bias"], 1
    )
    params |= dict.fromkeys(["height", "width", "output_h", "output_w"], side)
    params |= {"channels": c, "kernel_h": 3, "kernel_w": 3}
    buffers = {"depthwise_input": n, "depthwise_weight": 9 * c, "depthwise_bias": c, "depthwise_output": n}
    return _numr("depthwise_conv2d_f32", "depthwise_conv2d_f32", (n,), "depthwise_params", params, **buffers)


def im2col(s: int) -> Launch:
    c, side = 8, 30 * s
    n = c * side * side
    params = {
        "c_in": c,
        "h": side,
        "w": side,
        "h_out": side,
        "w_out": side,
        "kh": 3,
        "kw": 3,
        "sh": 1,
        "sw": 1,
        "ph": 1,
        "pw": 1,
        "dh": 1,
        "dw": 1,
    }
    return _rlx("im2col2d", (9 * n,), params | {"k_total": 9 * c, "spatial": side * side}, in_off=n, col_off=9 * n)


def dequant_matmul(s: int) -> Launch:
    m, k, n = 20 * s, 128, 100 * s
    params = {"m": m, "k": k, "n": n, "block_size": 32, "scheme_id": 2}
    return _rlx("dequant_matmul", (n, m), params, x_off=m * k, w_off=k * n // 8, scale_off=k // 32 * n, out_off=m * n)


def attention_coop(s: int) -> Launch:
    return _attention(s, "attention_coop", 64)


def selective_scan(s: int) -> Launch:
    seq, hidden, state = 40 * s, 96 * s, 16
    n, params = seq * hidden, {"batch": 1, "seq": seq, "seq_stride": seq, "hidden": hidden, "state_size": state}
    regions = {
        "x_off": n,
        "delta_off": n,
        "a_off": hidden * state,
        "b_off": seq * state,
        "c_off": seq * state,
        "out_off": n,
    }
    return _rlx("selective_scan", (hidden,), params, "", **regions)


def topk(s: int) -> Launch:
    outer, inner = 130 * s, 60 * s
    return _rlx("topk", (outer,), {"outer": outer, "inner": inner, "k": 4}, in_off=outer * inner, out_off=4 * outer)


def radix_count(s: int) -> Launch:
    n = 70_000 * s * s
    tiles = math.ceil(n / 4096)
    params, buffers = {"n": n, "shift": 8, "tiles": tiles}, {"sr_hist_keys": n, "sr_hist_out": 256 * tiles}
    entry = "scatter_reduce_radix_hist"
    return _numr("scatter_reduce_radix", entry, (256 * tiles,), "sr_hist_params", params, **buffers)


def radix_scan(s: int) -> Launch:
    tiles = 75 * s * s
    buffers = {"sr_scan_hist": 256 * tiles, "sr_scan_totals": 256}
    entry = "scatter_reduce_radix_scan"
    return _numr("scatter_reduce_radix", entry, (256 * 256,), "sr_scan_params", {"tiles": tiles}, **buffers)


def bitonic_step(s: int) -> Launch:
    n = 65536 * s * s
    params = {"padded_size": n, "total_padded": n, "k": 4096, "j": 1024}
    buffers: dict[str, int | list[int]] = {"buffer_0": n, "buffer_1": n, "buffer_2": list(range(n))}
    return Launch(f"{NUMR}/sort_global.wgsl", "global_bitonic_step", (n,), "params", params, buffers)


def fft_multirow(s: int) -> Launch:
    outer, n = 24 * s * s, 512
    params = {"n": n, "log2n": 9, "norm_scale": _bits(1), "outer": outer, "tile": 4}
    return _rlx("fft_gpu_multirow", (64 * outer,), params, "fft_multirow", off=2 * n * outer, dst_off=2 * n * outer)


def group_norm(s: int) -> Launch:
    batch, c, hw = s, 32, 700 * s
    n = batch * c * hw
    params = {
        "groups_total": 8 * batch,
        "group_elems": 4 * hw,
        "num_groups": 8,
        "c": c,
        "hw": hw,
        "eps_bits": _bits(1e-5),
    }
    return _rlx("group_norm", (64 * 8 * batch,), params, in_off=n, out_off=n, gamma_off=c, beta_off=c)


def min_plus(s: int) -> Launch:
    m, k, n = 70 * s, 60 * s, 90 * s
    name, buffers = "semiring_matmul_min_plus_f32", {"sr_a": m * k, "sr_b": k * n, "sr_c": m * n}
    return _numr(name, name, (n, m), "sr_params", {"M": m, "K": k, "N": n}, **buffers)


def cross_entropy(s: int) -> Launch:
    outer, inner = 130 * s, 250 * s
    n, params = outer * inner, {"outer": outer, "inner": inner}
    return _rlx("softmax_cross_entropy", (outer,), params, logits_off=n, targets_off=n, out_off=outer)


def random_normal(s: int) -> Launch:
    n = 50_000 * s * s
    return _numr("randn_f32", "randn_f32", (n,), "randn_params", {"numel": n, "seed": 7}, randn_out=n)


def _scattered(count: int, end: int) -> list[int]:
    return [(at * 2654435761 >> 7) % end for at in range(count)]


def _fractions(count: int, scale: float) -> list[int]:
    """Floats above zero and below `scale`."""
    return [_bits(scale * (number + 1) / 1001) for number in _scattered(count, 1000)]


def bessel(s: int) -> Launch:
    n = 20_000 * s * s
    buffers: dict[str, int | list[int]] = {"special_a": _fractions(n, 20), "special_out": n}
    return _numr("special_unary_f32", "bessel_j1_f32", (n,), "special_params", {"numel": n}, **buffers)


def incomplete_beta(s: int) -> Launch:
    n = 5000 * s * s
    buffers: dict[str, int | list[int]] = {"special_a": _fractions(n, 5), "special_b": _fractions(n, 3)[::-1]}
    buffers |= {"special_x": sorted(_fractions(n, 1)), "special_out": n}
    return _numr("special_ternary_f32", "betainc_f32", (n,), "special_params", {"numel": n}, **buffers)


def reduce_max(s: int) -> Launch:
    outer, size, inner = 10 * s, 700 * s, 3
    n = outer * inner
    params = {"reduce_size": size, "outer_size": outer, "inner_size": inner, "numel_out": n}
    return _numr(
        "reduce_f32", "reduce_max_f32", (256 * n,), "reduce_params", params, reduce_input=n * size, reduce_output=n
    )


def sparse_product(s: int) -> Launch:
    n = 5000 * s * s
    starts = list(accumulate(_scattered(n, 17), initial=0))
    buffers: dict[str, int | list[int]] = {"spmv_row_ptrs": starts, "spmv_col_indices": _scattered(starts[-1], n)}
    buffers |= {"spmv_values": starts[-1], "spmv_x": n, "spmv_y": n}
    return _numr("sparse_spmv_f32", "csr_spmv_f32", (n,), "spmv_params", {"nrows": n, "ncols": n}, **buffers)


def bincount(s: int) -> Launch:
    n, bins = 30_000 * s * s, 300
    buffers = {"bincount_input": _scattered(n, bins + 9), "bincount_output": [0] * bins}
    return _numr("bincount_i32", "bincount_i32", (n,), "bincount_params", {"n": n, "minlength": bins}, **buffers)


def binary_search(s: int) -> Launch:
    n, length = 10_000 * s * s, 3000
    buffers: dict[str, int | list[int]] = {"ss_seq": sorted(_scattered(length, 9000)), "ss_output": n}
    params = {"seq_len": length, "num_values": n, "right": 1}
    return _numr(
        "searchsorted_u32", "searchsorted_u32", (n,), "ss_params", params, ss_values=_scattered(n, 9973), **buffers
    )


def gather(s: int) -> Launch:
    n, rows, columns = 20_000 * s * s, 90, 70
    params = {"nrows": rows, "ncols": columns, "num_indices": n}
    indices = {"rows": _scattered(n, rows + 3), "cols": _scattered(n, columns + 3)}
    return _numr("gather_2d_f32", "gather_2d_f32", (n,), "params", params, input=rows * columns, output=n, **indices)


def complex_quotient(s: int) -> Launch:
    n, name = 20_000 * s * s, "complex64_div_real"
    return _numr(name, name, (n,), "params", {"numel": n}, complex_input=2 * n, real_input=n, output=2 * n)


def swiglu(s: int) -> Launch:
    outer, half = 100 * s, 150 * s
    n = outer * half
    return _rlx("fused_swiglu", (n,), {"outer": outer, "n_half": half}, in_off=2 * n, out_off=n)


def resize(s: int) -> Launch:
    planes, h, w = 3, 50 * s, 70 * s
    n = planes * h * w
    return _rlx(
        "resize_nearest2x", (4 * n,), {"n_total": 4 * n, "planes": planes, "h": h, "w": w}, in_off=n, out_off=4 * n
    )


def round_to_fp8(s: int) -> Launch:
    n = 32_000 * s * s
    params = {"n": n, "last_dim": 320, "block": 32, "mode": 3, "man_bits": 3, "emin": 2**32 - 6, "emax": 8}
    return _rlx("round_to_format", (n // 32,), params | {"max_normal": _bits(448)}, in_off=n, out_off=n)


def gru(s: int) -> Launch:
    batch, seq, inputs, h = 4 * s, 3 * s, 12, 10
    params = {"batch": batch, "seq": seq, "seq_stride": seq, "input_size": inputs, "hidden": h, "out_width": h}
    weights = {"wih_off": 3 * h * inputs, "whh_off": 3 * h * h, "bih_off": 3 * h, "bhh_off": 3 * h}
    return _rlx("gru", (256 * batch,), params, "", x_off=batch * seq * inputs, out_off=batch * seq * h, **weights)


def matmul_tiled(s: int) -> Launch:
    m, k, n = 100 * s, 90 * s, 110 * s
    threads = (math.ceil(n / 32) * 8, math.ceil(m / 32) * 8)
    return _rlx("matmul", threads, {"m": m, "k": k, "n": n, "batch": 1}, a_off=m * k, b_off=k * n, c_off=m * n)


def dequant_gguf(s: int) -> Launch:
    blocks = 100 * s * s
    launch = _rlx(
        "dequant_gguf",
        (blocks,),
        {"scheme_id": 26, "num_blocks": blocks},
        w_byte_off=26 * blocks,
        dst_f32_off=256 * blocks,
    )
    launch.buffers["iq_lut"] = [0]
    return launch


DRAWS: dict[str, list[Callable[[int], Launch]]] = {
    "first": [
        *(transpose, conv2d, attention, dequant_gemm, q_matmul, cumsum, layernorm, gemv),
        *(matmul_wide, fft_stockham, hadamard, sort_tiles, pool2d, distances, argmax),
    ],
    "second": [
        *(conv1d, depthwise, im2col, dequant_matmul, attention_coop, selective_scan, topk, radix_count),
        *(radix_scan, bitonic_step, fft_multirow, group_norm, min_plus, cross_entropy, random_normal),
    ],
    "third": [
        *(bessel, incomplete_beta, reduce_max, sparse_product, bincount, binary_search, gather),
        *(complex_quotient, swiglu, resize, round_to_fp8, gru, matmul_tiled, dequant_gguf),
    ],
}
