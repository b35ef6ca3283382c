"""torch on the emulated device: placement, undefined data, graphs, and aiter as the model answers it."""

import pytest

SELF_TEST = """
import copy
import threading
import aiter
from reference import _quant_mxfp4

def placement():
    host = torch.arange(4.0)
    device = host.cuda()
    assert (host.device.type, device.device.type, device.is_cuda) == ("cpu", "cuda", True)
    assert device.to("cuda") is device and device.data_ptr() != host.data_ptr()
    for tensor in (device + 1, device.new_zeros(2), torch.tensor([1], device=0), torch.empty_like(host, device="cuda"),
                   torch.nn.functional.pad(device, (0, 1)), torch.add(device, 1, out=torch.empty(0, device="cuda"))):
        assert tensor.is_cuda
    assert copy.deepcopy(device).is_cuda and torch.jit.trace(lambda x: x + 1, device)(device).is_cuda
    with torch.cuda.streams.Stream() as stream:
        assert torch.accelerator.current_stream() == stream and torch._C._cuda_getDevice() == 0
    assert not hasattr(stream, "misspelt")
    assert not device.cpu().is_cuda and device.cpu().numpy().tolist() == [0, 1, 2, 3]
    with torch.device("cuda"), torch.inference_mode():
        assert torch.ones(2, 3).T.reshape(6).float().is_cuda and torch.tensor([1.0]).is_cuda
    assert torch.randn(2, device="cuda", generator=torch.Generator(device="cuda").manual_seed(1)).is_cuda
    try:
        print("unnoticed:", type(host + device))
    except RuntimeError as error:
        assert "same device" in str(error)
    print("placement holds in", threading.current_thread().name)

placement()
thread = threading.Thread(target=placement, name="helper")
thread.start()
thread.join()

@torch.library.custom_op("entry::multiply", mutates_args=(), device_types="cuda")
def operator(a: torch.Tensor, b_q: torch.Tensor, b_scale: torch.Tensor) -> torch.Tensor:
    return multiply(a, b_q, b_scale)

def custom_kernel(data):
    a, b, b_q, _, b_scale_sh = data
    again, scale = dynamic_mxfp4_quant(b)
    assert torch.equal(again, b_q.view(torch.uint8)) and torch.equal(scale, unshuffled(b_scale_sh, *b.shape))
    return operator(a, b_q, scale.contiguous())
"""

GRAPH = """
eager, graphs = custom_kernel, {}

def custom_kernel(data):
    key = (data[0].shape, data[1].shape)
    if key not in graphs:
        inputs, graph = [torch.empty_like(tensor) for tensor in data], torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            graphs[key] = graph, inputs, eager(inputs).float().mul_(1).bfloat16()
    graph, inputs, output = graphs[key]
    for static, tensor in list(zip(inputs, data))[FIRST:]:
        static.view(torch.uint8).copy_(tensor.view(torch.uint8))
    graph.replay()
    return output
"""

LIBRARY_ONLY = "from reference import ref_kernel as custom_kernel\n"


def test_tensors_know_their_device_and_b_quantises_to_b_q(check, source):
    outcome = check(source("triton_gemm", append=SELF_TEST), "--shape", "4x64x320")
    assert outcome.exit_code == 0
    assert "placement holds in helper" in outcome.text and "unnoticed: <class" not in outcome.text


def test_undefined_data_is_followed_through_operators(check, source):
    outcome = check(source("triton_gemm", {"[:n, : k // 32]": "[128 : 128 + n, : k // 32]"}))
    assert outcome.exit_code == 1
    assert "scale padding" in outcome.message("uninitialized")


def test_graph_replays_kernels_and_operators(check, source):
    assert check(source("triton_gemm", append=GRAPH.replace("FIRST", "0"))).exit_code == 0
    assert check(source("triton_gemm", append=GRAPH.replace("FIRST", "1"))).exit_code == 1


def test_entry_that_is_only_modelled_is_unchecked(check):
    outcome = check(LIBRARY_ONLY, "--shape", "4x256x256", "--values", "normal")
    assert (outcome.exit_code, outcome.target["findings"]) == (3, [])
    assert "aiter.gemm_a4w4" in outcome.text
    assert "--aiter" in outcome.text


def test_more_of_aiter_needs_a_checkout_even_if_the_error_is_caught(check, source):
    attempt = "\ntry:\n    from aiter.ops.triton.gemm import basic\nexcept Exception:\n    pass\n"
    outcome = check(source("triton_gemm", append=attempt))
    assert outcome.exit_code == 3
    assert "git clone" in outcome.message("unsupported")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("torch._C._cuda_getCurrentStream(0)", "_cuda_getCurrentStream"),
        ("torch.cuda.CUDAGraph().enable_debug_mode()", "CUDAGraph.enable_debug_mode"),
        ("triton.runtime.driver.active.map_python_to_cpp_type", "map_python_to_cpp_type"),
        ("torch.ones(1, device='cuda').resize_(99)", "resize_"),
        ("import migraphx", "migraphx"),
        ("import ctypes; ctypes.CDLL('libhipnosuch.so')", "libhipnosuch"),
    ],
)
def test_fallback_from_what_only_a_gpu_machine_has_is_unchecked(check, source, statement, words):
    outcome = check(source("triton_gemm", append=f"\ntry:\n    {statement}\nexcept Exception:\n    pass\n"))
    assert (outcome.exit_code, outcome.kinds("error")) == (3, set())
    assert words in outcome.message("unsupported")


def test_fallback_from_an_unknown_package_is_judged_with_a_note(check, source):
    outcome = check(source("triton_gemm", append="\ntry:\n    import no_such_package\nexcept ImportError:\n    pass\n"))
    assert outcome.exit_code == 0
    assert "tried to import no_such_package" in outcome.text


def test_decision_that_rests_on_unwritten_memory_is_noted(check, source):
    text = source("triton_gemm", append="\nassert torch.ones(4, device='cuda').max() > 0\n")
    text += "is_broken = bool(torch.empty(4, device='cuda').abs().max() > 1)\n"
    outcome = check(text)
    assert outcome.text.count("comes from memory that was never written") == 1
    assert f"from the GPU at submission.py:{len(text.splitlines())} " in outcome.text


@pytest.mark.parametrize("wait", ["x.sum().item()", "x.cpu()", "torch.cuda.synchronize()"])
def test_host_may_not_wait_during_a_capture(check, source, wait):
    capture = f"\nx = torch.ones(4, device='cuda')\nwith torch.cuda.graph(torch.cuda.CUDAGraph()):\n    {wait}\n"
    outcome = check(source("triton_gemm", append=capture))
    assert outcome.exit_code == 1
    assert "stream is capturing" in outcome.message("crash")


@pytest.mark.parametrize("name", ["a", "b"])
def test_operator_may_not_change_an_input(check, source, name):
    call = "multiply(a, b_q, unshuffled(b_scale_sh, *b.shape))"
    outcome = check(source("triton_gemm", {call: f"({call}, {name}.data.neg_())[0]"}))
    assert outcome.exit_code == 1
    assert "input-modified" in outcome.kinds("error")
