#pragma once

#include <new>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace mxv::io {

/// Calls `action`, and puts `subject` before the message of any InputError.
template <class Action>
auto about(std::string_view subject, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(std::string(subject) + ": " + error.what());
  } catch (const std::bad_alloc&) {
    throw InputError(std::string(subject) + ": there is not enough memory to read it");
  }
}

/// A name from a file, fit for one line of a terminal.
std::string printable_name(std::string_view name);

}  // namespace mxv::io
