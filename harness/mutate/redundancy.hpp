// Proofs that a weakened wait or a dropped barrier changes nothing. They follow every path of the machine code,
// taken or not, and share nothing with the emulator or its sanitizers, whose silence they are there to explain.
#pragma once

#include <optional>
#include <string>

#include "mutate/mutant.hpp"

namespace mxv::mutate {

/// The argument, if one holds. Unset means no proof, which is not to say that the mutant is wrong.
std::optional<std::string> prove_redundant(const KernelListing& listing, const Mutant& mutant);

}  // namespace mxv::mutate
