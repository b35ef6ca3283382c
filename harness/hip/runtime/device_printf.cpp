#include "hip/runtime/device_printf.hpp"

#include <fmt/printf.h>
#include <hip/compact/print_buffer.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace mxv::hip {
namespace {

/// `__mxv::printed<__mxv_print_buffer>`
constexpr const char* kBufferSymbol = "_ZN5__mxv7printedI18__mxv_print_bufferEE";

/// Device code chose the address, so it is followed only within an allocation.
std::string_view text_at(const WatchedDevice& device, const void* address) {
  const emulator::Allocation* allocation = device.allocation_of(address);
  if (allocation == nullptr) return "(unreadable)";
  const std::string_view all(reinterpret_cast<const char*>(allocation->data), allocation->size);
  const std::string_view rest = all.substr(reinterpret_cast<uint64_t>(address) - allocation->address());
  return rest.substr(0, rest.find('\0'));
}

std::string convert(const WatchedDevice& device, const std::string& directive, unsigned long long word) {
  switch (directive.back()) {
    case 's':
      return fmt::sprintf(directive, text_at(device, reinterpret_cast<const void*>(word)));
    case 'p':
      return fmt::sprintf(directive, reinterpret_cast<const void*>(word));
    case 'c':
      return fmt::sprintf(directive, static_cast<char>(word));
    default:
      if (std::string_view("aAeEfFgG").find(directive.back()) != std::string_view::npos) {
        return fmt::sprintf(directive, std::bit_cast<double>(word));
      }
      const bool is_wide = directive.find_first_of("ljzt") != std::string::npos;
      return is_wide ? fmt::sprintf(directive, word) : fmt::sprintf(directive, static_cast<unsigned>(word));
  }
}

std::string format_call(const WatchedDevice& device, const __mxv_print_call& call) {
  auto words = std::span<const unsigned long long>(call.arguments);
  words = words.first(std::min<std::size_t>(call.argument_count, words.size()));
  const auto next_word = [&] {
    if (words.empty()) throw fmt::format_error("too few arguments");
    return std::exchange(words, words.subspan(1)).front();
  };

  std::string text;
  std::string_view rest = text_at(device, call.format);
  try {
    for (std::size_t start = rest.find('%'); start != std::string_view::npos; start = rest.find('%')) {
      const std::size_t end = rest.find_first_not_of("-+ #0123456789.*hljztL", start + 1);
      if (end == std::string_view::npos) break;
      std::string directive;
      for (const char letter : rest.substr(start, end + 1 - start)) {
        directive += letter == '*' ? std::to_string(static_cast<int>(next_word())) : std::string(1, letter);
      }
      const std::string converted = directive.back() == '%' ? "%" : convert(device, directive, next_word());
      text.append(rest.substr(0, start)).append(converted);
      rest.remove_prefix(end + 1);
    }
  } catch (const fmt::format_error& error) {
    text += fmt::format("(printf: {}) ", error.what());
  }
  return text.append(rest);
}

}  // namespace

std::string take_printed(WatchedDevice& device, const emulator::Module& module) {
  const auto bytes = module.find_variable(kBufferSymbol);
  if (bytes.size() != sizeof(__mxv_print_buffer)) return {};
  auto& buffer = *reinterpret_cast<__mxv_print_buffer*>(bytes.data());
  const auto count = std::exchange(buffer.count, 0);
  std::string text;
  for (const auto& call : std::span(buffer.calls, std::min<std::size_t>(count, buffer.capacity))) {
    text += format_call(device, call);
  }
  if (count > buffer.capacity) text += fmt::format("({} more printf calls did not fit)\n", count - buffer.capacity);
  return text;
}

}  // namespace mxv::hip
