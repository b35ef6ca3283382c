// Whole commands, as a user waits for them.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "bench/builds.hpp"
#include "bench/ratio.hpp"
#include "support/threads.hpp"
#include "testing/testing.hpp"

namespace mxv::bench {
namespace {

using Words = std::vector<std::string>;

/// What the cache holds when the command starts.
enum class Cache { everything, all_but_one_edit, nothing };

struct Command {
  std::string name;
  Words words;
  /// A file of the checkout, which is copied to the working folder.
  std::string file;
  Cache cache = Cache::everything;
  /// The edit adds a term to this text that is zero, and another each time.
  std::string edited;
  /// It runs pytest for a minute or so, and is timed once.
  bool is_long = false;
};

void time_command(benchmark::State& state, const Command& command, const Build& build) {
  static const testing::TempDir folder;
  static int runs = 0;
  const std::string cache = command.cache == Cache::nothing ? std::to_string(++runs) : "cache" + build.suffix;
  Words words{"env", "MXVERIFY_CACHE_DIR=" + (folder / cache).string(), "MXVERIFY_PYTHON=" + python(),
              build.folder / "bin/mxverify"};
  words.insert(words.end(), command.words.begin(), command.words.end());
  if (!command.file.empty()) {
    std::string text = testing::read_text(testing::source_dir() / command.file);
    if (command.cache == Cache::all_but_one_edit)
      text.insert(text.find(command.edited) + command.edited.size(), fmt::format(" + 0 * {}", ++runs));
    folder.write(std::filesystem::path(command.file).filename(), text);
  }
  if (command.is_long) {
    // A few of the tests fill Triton's cache, or whichever run came first would pay for that.
    Words few = words;
    few.insert(few.end(), {"-k", "127-40]"});
    if (testing::run_program(few, folder.path()).status != 0) return state.SkipWithError("it did not pass");
  }
  for ([[maybe_unused]] const auto step : state) {
    if (testing::run_program(words, folder.path()).status != 0) return state.SkipWithError("it did not pass");
  }
}

std::vector<Command> commands() {
  const auto on = [](const std::string& target, const char* shape, const char* threads) {
    return Words{"check", target, "--shape", shape, "--values", "normal", "--threads", threads};
  };
  const auto pytest = [](const char* threads, unsigned workers) {
    return Words{"run", "--threads", threads, "pytest", "-q", "-n", std::to_string(workers), "small_cases.py"};
  };
  const std::string small_cases = "bench/small_cases.py";
  const std::string triton = "tests/python/submissions/triton_gemm.py";
  return {{"large_shape_1_thread", on("blocked", "2560x3072x1536", "1")},
          {"large_shape", on("blocked", "2560x3072x1536", "0")},
          {"quick_suite_1_thread", {"check", "blocked", "--threads", "1"}},
          {"quick_suite", {"check", "blocked"}},
          {"leaderboard_suite", {"check", "auto", "--suite", "leaderboard"}},
          {"edit_hip",
           {"check", "kernel.hip"},
           "harness/cli/templates/kernel.hip",
           Cache::all_but_one_edit,
           "step + quarter"},
          {"edit_triton", {"check", "triton_gemm.py"}, triton, Cache::all_but_one_edit, "range(k // 64"},
          {"cold_load_inline", on("inline_copy.py", "4x256x256", "0"), "tests/python/submissions/inline_copy.py",
           Cache::nothing},
          {.name = "pytest_1_thread", .words = pytest("1", 0), .file = small_cases, .is_long = true},
          {.name = "pytest", .words = pytest("0", thread_count()), .file = small_cases, .is_long = true}};
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const Command& command : commands()) {
    const std::string name = "command_" + command.name;
    for (const Build& build : builds()) {
      if (command.is_long && build.suffix == kOtherSuffix) continue;
      benchmark::RegisterBenchmark((name + build.suffix).c_str(), time_command, command, build)
          ->UseRealTime()
          ->Apply(command.is_long ? timed<1> : timed<5>);
    }
    const Ratio against_other(name + kOtherSuffix, name);
    const Ratio threads(name + "_1_thread", name);
  }
  return true;
}();

}  // namespace
}  // namespace mxv::bench
