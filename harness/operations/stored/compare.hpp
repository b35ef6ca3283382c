#pragma once

#include "operations/stored/store.hpp"

namespace mxv::operations {

/// The result that someone computed for a case; none where `outputs` holds nothing for it. `outputs` is
///  - a folder with a file for each case: CASE.safetensors, .npy, .npz, .pt, or .bin for raw values;
///  - a file whose tensors are called CASE, or CASE.c for an output called c;
///  - or, if it is the `only_case`, any FILE or FILE:NAME.
/// Throws InputError for a result of another size or type, or an operation with several outputs.
std::optional<Output> read_output(const StoredCase& stored, const std::string& outputs, bool only_case);

}  // namespace mxv::operations
