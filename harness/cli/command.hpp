#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <functional>
#include <map>
#include <string>

namespace mxv::cli {

enum class Exit { passed = 0, wrong = 1, bad_usage = 2, unchecked = 3 };

/// What a command does once its arguments are parsed.
using Action = std::function<Exit()>;

/// A command registers itself with one constant at namespace scope, so a new command is one new file.
struct Command {
  /// Adds the options to the command's own parser.
  using Define = Action (*)(CLI::App& parser);

  Command(const std::string& name, const char* summary, const char* example, Define define);

  const char* summary;
  const char* example;
  Define define;
};

}  // namespace mxv::cli
