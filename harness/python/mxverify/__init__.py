"""A bit-exact model of GEMMs in the MX formats, for NumPy arrays and torch tensors."""

from ._core import InputError, conventions, formats, layouts, value_classes
from ._diagnose import Diagnosis, diagnose_gemm, diagnose_layout, diagnose_quant
from ._fixtures import Problem, generate_fixtures, generate_problem, load_fixtures, verify_fixtures
from ._formats import dequantize, from_layout, quantize, to_layout
from ._gemm import Form, assert_gemm_close, gemm, gemm_bounds
from ._operands import Operands, exact_operands

__all__ = [
    "Diagnosis",
    "Form",
    "InputError",
    "Operands",
    "Problem",
    "assert_gemm_close",
    "conventions",
    "dequantize",
    "diagnose_gemm",
    "diagnose_layout",
    "diagnose_quant",
    "exact_operands",
    "formats",
    "from_layout",
    "gemm",
    "gemm_bounds",
    "generate_fixtures",
    "generate_problem",
    "layouts",
    "load_fixtures",
    "quantize",
    "to_layout",
    "value_classes",
    "verify_fixtures",
]
