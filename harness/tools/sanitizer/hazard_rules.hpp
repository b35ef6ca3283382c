#pragma once

#include "emulator/op.hpp"
#include "findings/finding.hpp"

namespace mxv::sanitizer {

/// No rule asks for more wait states than this.
constexpr int kLongestHazard = 20;

struct Spacing {
  /// The wait states that software must put between two instructions.
  int states = 0;
  const char* why = "";
  /// A warning where the ISA guide does not ask for them, but another source does.
  Severity severity = Severity::error;
};

/// The rules of the ISA guide's sections 4.5 and 7.6. Where they and LLVM differ, and shipped kernels rely on the
/// laxer one, that one holds.
Spacing required_spacing(const emulator::Op& first, const emulator::Op& second);

}  // namespace mxv::sanitizer
