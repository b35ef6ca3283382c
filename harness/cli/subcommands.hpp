#pragma once

#include <map>
#include <vector>

#include "cli/command.hpp"

namespace mxv::cli {

struct Subcommand {
  const char* name;
  const char* summary;
  const char* example;
  Command::Define define;
};

/// Defines a command that only chooses among others.
inline Action define_subcommands(CLI::App& parser, const std::vector<Subcommand>& subcommands) {
  parser.require_subcommand(1);
  std::map<const CLI::App*, Action> actions;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* own = parser.add_subcommand(subcommand.name, subcommand.summary);
    own->footer(std::string("Example:\n  ") + subcommand.example);
    actions[own] = subcommand.define(*own);
  }
  return [&parser, actions] { return actions.at(parser.get_subcommands().front())(); };
}

}  // namespace mxv::cli
