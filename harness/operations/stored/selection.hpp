#pragma once

#include "operations/stored/store.hpp"

namespace mxv::operations {

/// What to make fixtures of. An empty list means the default, and the name "all" means every one.
struct Selection {
  Names shapes;
  Names values;
  Names conventions;
  Names scale_layouts;
  Names weight_layouts;
  std::uint64_t seed = 0;
  std::uint8_t pad_byte = Recipe().pad_byte;
  std::string operation = "gemm";
  /// Gives the formats and the choices.
  Contract contract;
};

/// Every combination. The default shapes grow to what the layouts demand. Throws InputError for an unknown name.
std::vector<StoredCase> cases_for(const Selection& selection);

}  // namespace mxv::operations
