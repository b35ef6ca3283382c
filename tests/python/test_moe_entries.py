"""Entries to GPU MODE's MoE task, with the model in the place of aiter."""

ENTRY = """
import aiter, aiter.fused_moe, torch, triton, triton.language as tl

baseline = aiter.fused_moe.fused_moe
VALUES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6], dtype=torch.float64)

@triton.jit
def copy(source, target):
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(target + offsets, tl.load(source + offsets))

def decoded(codes, scales):
    codes = codes.view(torch.uint8).cpu().long()
    values = VALUES[torch.stack([codes & 15, codes >> 4], -1)].flatten(-2)
    return values * scales.cpu().double().view(*codes.shape[:2], -1).repeat_interleave(32, -1)

def quantized(data):
    x, *_, w13, w2, w13_scale, w2_scale, weights, topk_ids, _ = data
    return baseline(x, w13, w2, weights, topk_ids, quant_type=aiter.QuantType.per_1x32, w1_scale=w13_scale,
                    w2_scale=w2_scale)

def unquantized(data):
    x, w13, w2, w13_scale, w2_scale, *_, weights, topk_ids, _ = data
    ids = topk_ids.cpu().long()
    gate, up = torch.einsum("tsnk,tk->tsn", decoded(w13, w13_scale)[ids], x.cpu().double()).chunk(2, -1)
    h = (torch.nn.functional.silu(gate) * up).bfloat16().double()
    return torch.einsum("tsnk,tsk,ts->tn", decoded(w2, w2_scale)[ids], h, weights.cpu().double()).bfloat16().cuda()

def custom_kernel(data):
    global latest
    latest = data
    y = LAYER
    result = torch.empty_like(y)
    copy[(y.numel() // 256,)](y, result)
    return result
"""
SHAPE = ("--shape", "m=4,hidden=256,inter=256,experts=4,top_k=3")
#: The first of the layers that the leaderboard's verdict rests on.
LISTED = ("--shape", "m=8,hidden=256,inter=256,experts=257,top_k=9", "--values", "normal")


def entry(layer, patch=""):
    patching = f"aiter.fused_moe.fused_moe = lambda *arguments, **options: {patch}\n" if patch else ""
    return ENTRY.replace("LAYER", layer) + patching


def test_the_baseline_passes_and_a_dropped_slot_is_named(check):
    assert check(entry("quantized(data)"), *SHAPE, "--values", "normal").exit_code == 0
    dropped = 'quantized((*data[:9], data[9] * torch.tensor([0, 1, 1], device="cuda"), *data[10:]))'
    outcome = check(entry(dropped), *SHAPE, "--values", "normal")
    assert (outcome.exit_code, outcome.findings("error")[0]["cause"]) == (1, "slot-dropped")


def test_only_an_entry_that_changes_the_reference_may_leave_x_unquantized(check):
    assert check(entry("unquantized(data)"), *SHAPE, "--values", "normal").kinds("error") == {"mismatch"}
    outcome = check(entry("unquantized(data)", patch="unquantized(latest)"), *SHAPE, "--values", "normal")
    assert outcome.exit_code == 0 and "leaves x and h unquantised" in outcome.text


def test_the_leaderboard_judges_by_the_changed_reference(check):
    outcome = check(entry("quantized(data)", patch="quantized(latest) + 1"), *LISTED)
    assert (outcome.exit_code, outcome.target["leaderboard_accepts"]) == (0, False)


def test_one_reading_must_explain_every_case_of_a_shape(check):
    fickle = "(unquantized if (data[9] == 0).any() else quantized)(data)"
    outcome = check(entry(fickle, patch="quantized(latest)"), *SHAPE, "--values", "normal,one-weight")
    assert outcome.exit_code == 1 and "no one way of rounding" in outcome.message("mismatch")
