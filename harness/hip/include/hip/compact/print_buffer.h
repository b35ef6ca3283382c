// Where device code leaves its printf calls. The emulator's runtime formats them after the launch.
#pragma once

struct __mxv_print_call {
  const char* format;
  unsigned long long argument_count;
  /// Integers are widened, and floats are the bits of a double.
  unsigned long long arguments[30];
};

struct __mxv_print_buffer {
  static constexpr unsigned capacity = 4096;

  /// Counts the calls that did not fit, too.
  unsigned long long count;
  __mxv_print_call calls[capacity];
};
