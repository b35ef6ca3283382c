#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "witness/protocol.hpp"

namespace mxv::witness {

/// Edge values, ordinary values and arbitrary bit patterns, mixed.
std::vector<Input> random_inputs(uint64_t seed);

/// The source of a witness made of random expressions over every type.
std::string random_witness(uint64_t seed);

}  // namespace mxv::witness
