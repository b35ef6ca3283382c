#pragma once

namespace mxv {

/// What a signal becomes. It is no `std::exception`, so that nothing takes it for a failure.
struct Interrupted {};

/// Long work calls this often.
void throw_if_interrupted();

namespace detail {
void catch_signals();
[[noreturn]] void die_of_caught_signal();
}  // namespace detail

/// Runs `body` so that Ctrl-C and its like unwind the stack, which ends child processes and removes scratch files,
/// before the signal ends the program.
template <class Body>
auto run_interruptibly(Body body) {
  detail::catch_signals();
  try {
    return body();
  } catch (const Interrupted&) {
    detail::die_of_caught_signal();
  }
}

}  // namespace mxv
