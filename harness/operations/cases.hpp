// What follows from an operation's record for one set of sizes.
#pragma once

#include "operations/operation.hpp"

namespace mxv::operations {

/// The operation's own axes of `sizes`, in its order. One that `sizes` lacks gets its least size.
Sizes sizes_for(const Operation& operation, const Sizes& sizes);
/// The same for sizes that a user named: only `batch` may be left out, and only `n` be one too many. Throws InputError.
Sizes named_sizes(const Operation& operation, const Sizes& sizes);
/// The same, with each rounded up to its step, and no larger than its axis allows.
Sizes fitted(const Operation& operation, const Sizes& sizes);

/// Why the operation or its layouts do not take these sizes; empty if they do.
std::string misfit_of(const Operation& operation, const Sizes& sizes);
/// Throws InputError, saying that.
void require_fit(const Operation& operation, const Sizes& sizes);

double work_of(const Operation& operation, const Sizes& sizes);
/// Of all its tensors together.
double bytes_of(const Operation& operation, const Sizes& sizes);
/// Throws InputError if the tensors, a few copies of them and the model's answer cannot fit in memory.
void require_memory_for(const Operation& operation, const Sizes& sizes, double bytes_per_output);

/// Absent for an operand without a layout.
std::optional<reference::LayoutMap> map_of(const Operand& operand, const Sizes& sizes);
/// The shape that the kernel sees, padding included.
io::Dims stored_shape(const Operand& operand, const Sizes& sizes);

/// Makes each tensor that is laid out from another and is not there yet.
void lay_out(const Operation& operation, Inputs& inputs);
/// Throws InputError if the sizes do not fit, or the class of values is unknown.
Inputs generate(const Operation& operation, const Recipe& recipe);

/// `asked` may hold "default" and "all". If it is empty, the result is the default classes. Throws InputError.
Names values_for(const Operation& operation, const Names& asked);

}  // namespace mxv::operations
