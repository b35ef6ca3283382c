// The faults that can be planted in a kernel's machine code. Each changes one instruction.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "findings/activity.hpp"

namespace mxv::mutate {

enum class Kind { wait, barrier, nop, constant, comparison, byte_select };

inline constexpr Kind kAllKinds[] = {Kind::wait,     Kind::barrier,    Kind::nop,
                                     Kind::constant, Kind::comparison, Kind::byte_select};

std::string_view name_of(Kind kind);

/// Throws InputError, listing the names, if there is none.
Kind find_kind(std::string_view name);

/// These must die or be proven redundant. A survivor of another kind may simply compute the same thing.
constexpr bool is_synchronization(Kind kind) { return kind == Kind::wait || kind == Kind::barrier; }

struct Mutant {
  Kind kind;
  std::string kernel;
  ListedInstruction original;
  /// The instruction in its place; empty if it is deleted.
  std::string text;
};

/// Every mutant of one kernel, in the order of its code, reached or not.
std::vector<Mutant> mutants_of(const KernelListing& listing);

}  // namespace mxv::mutate
