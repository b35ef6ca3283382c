#pragma once

#include "check/options.hpp"
#include "cli/command.hpp"

namespace mxv::cli {

/// The formats, and the flags that only one operation has.
void add_format_flags(CLI::App& parser, operations::Contract& contract);

/// What a function takes, and what it is held to.
class ContractFlags {
 public:
  void add_to(CLI::App& parser);
  void apply(check::TargetOptions& target) const;

 private:
  operations::Contract contract_;
  std::string arguments_;
  std::vector<std::string> multiple_of_;
  std::vector<std::string> at_most_;
};

}  // namespace mxv::cli
