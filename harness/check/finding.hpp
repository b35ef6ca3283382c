#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mxv::check {

enum class Severity { warning, error };

constexpr std::string_view name_of(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

/// The kinds of finding that the checker makes or tells apart. The emulator's sanitizers add others.
namespace kind {
inline constexpr const char* mismatch = "mismatch";
inline constexpr const char* unwritten_output = "unwritten-output";
inline constexpr const char* input_modified = "input-modified";
inline constexpr const char* out_of_bounds = "out-of-bounds";
inline constexpr const char* uninitialized = "uninitialized";
inline constexpr const char* stale_state = "stale-state";
inline constexpr const char* unspecified = "unspecified";
inline constexpr const char* hang = "hang";
inline constexpr const char* crash = "crash";
inline constexpr const char* build_failed = "build-failed";
inline constexpr const char* unsupported = "unsupported";
}  // namespace kind

struct Finding {
  std::string kind;
  Severity severity = Severity::error;
  std::string message;
  /// Equal for one fault seen in several calls.
  std::string site;

  bool is_error() const { return severity == Severity::error; }
};

/// One kernel launch, as the emulator counted it.
struct Launch {
  std::string kernel;
  uint64_t workgroups = 0;
  uint64_t workgroups_run = 0;
  bool completed = true;
  uint64_t instructions = 0;
  uint64_t mfmas = 0;
  uint64_t bytes_loaded = 0;
  uint64_t bytes_stored = 0;
  uint32_t vgprs = 0;
  uint32_t agprs = 0;
  uint32_t sgprs = 0;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t spills = 0;
};

/// What happened while the code under test had control.
struct Activity {
  std::vector<Finding> findings;
  /// Only the emulator sees launches.
  std::vector<Launch> launches;
  /// Library calls that the model answered in place of a kernel.
  std::vector<std::string> modelled;
  std::vector<std::string> notes;

  void add(Activity other);
  bool has_error() const;
  /// The first finding of `kind`; null if there is none.
  const Finding* find(std::string_view kind) const;
  /// The names of the kernels launched, each once, in order.
  std::vector<std::string> kernels() const;
};

struct ListedInstruction {
  uint64_t offset = 0;
  std::string text;
  std::string source;
  bool reached = false;
};

struct KernelListing {
  std::string kernel;
  std::vector<ListedInstruction> instructions;
};

}  // namespace mxv::check
