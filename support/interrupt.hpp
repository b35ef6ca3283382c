#pragma once

#include <functional>

namespace mxv {

/// Runs `body` so that Ctrl-C and its like unwind the stack, which ends child processes and removes scratch files,
/// before the signal ends the program.
void run_interruptibly(const std::function<void()>& body);

/// Long work calls this often. What it throws is no `std::exception`, so that nothing takes it for a failure.
void throw_if_interrupted();

}  // namespace mxv
