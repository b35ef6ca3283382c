#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "run/environment.hpp"
#include "run/foreground.hpp"
#include "run/gather.hpp"
#include "run/known_failures.hpp"
#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/scratch_folder.hpp"
#include "support/shell.hpp"
#include "support/threads.hpp"
#include "toolchain/stand_in.hpp"

namespace mxv::run {
namespace {

namespace fs = std::filesystem;
using toolchain::find_python;
using Words = std::vector<std::string>;

enum class Language { native, hip, python };

Language language_of(const fs::path& program) {
  const auto is_among = [](const fs::path& text, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return text == name; });
  };
  if (is_among(program.extension(), {".hip", ".cpp", ".cc", ".cxx", ".cu"})) return Language::hip;
  const bool is_python = program.extension() == ".py" || is_among(program, {"python", "python3", "pytest", "py.test"});
  return is_python ? Language::python : Language::native;
}

void require_valid(const Options& options) {
  if (options.command.empty()) throw InputError("run needs a command, such as ./a.out, main.hip, bench.py or pytest");
  const fs::path program = options.command[0];
  if (program.native().starts_with('-')) throw InputError("run has no option " + program.string());
  if (language_of(program) != Language::native && program.has_extension() && program != "py.test") {
    if (!fs::is_regular_file(program)) throw InputError(program.string() + " is not a file");
  } else if (language_of(program) == Language::native && fs::is_directory(program) && program.has_parent_path()) {
    throw InputError(fmt::format("{0} is a folder. For its tests, say: mxverify run pytest {0}", program.string()));
  }
  if (!options.aiter.empty() && !fs::exists(options.aiter / "aiter/__init__.py"))
    throw InputError(options.aiter.string() + " is not a checkout of ROCm/aiter: it has no aiter/__init__.py");
  split_words(options.cflags);
  find_python();
}

/// The words that take the place of the first, for a program that needs no build.
Words launcher_of(const std::string& program) {
  if (language_of(program) == Language::native) {
    const bool is_only_here =
        program.find('/') == std::string::npos && !find_program(program) && fs::is_regular_file(program);
    return {is_only_here ? "./" + program : program};
  }
  const std::string python = find_python().value_or("python3");
  if (program.ends_with(".py")) return {python, program};
  if (program.starts_with("python")) return {python};
  // `python -m pytest` would also put the working folder on the path, which `pytest` does not.
  const fs::path script = fs::path(python).parent_path() / "pytest";
  return fs::exists(script) ? Words{python, script} : Words{python, "-m", "pytest"};
}

void execute(const Options& options, const fs::path& scratch, Report& report) {
  const std::string& program = options.command[0];
  fs::path rocm;
  try {
    rocm = toolchain::stand_in_for_rocm();
  } catch (const std::runtime_error& error) {
    // A program that is already built needs neither Python nor clang.
    const bool is_needed = language_of(program) != Language::native;
    (is_needed ? report.unchecked_reasons : report.notes).emplace_back(error.what());
    if (is_needed) return;
  }
  const Words environment = environment_for(options, scratch, rocm);

  Words command;
  if (language_of(program) == Language::hip) {
    command = {scratch / fs::path(program).stem().concat(".out")};
    const Ending build =
        run_in_foreground({rocm / "bin/hipcc", "-std=gnu++20", program, "-o", command[0]}, environment);
    report.interruption = build.interruption;
    if (!build.status.succeeded()) return report.unchecked_reasons.push_back(program + " did not build");
  } else {
    command = launcher_of(program);
  }
  command.insert(command.end(), options.command.begin() + 1, options.command.end());
  const Ending ending = run_in_foreground(command, environment);
  report.status = ending.status;
  report.interruption = ending.interruption;
  if (ending.killed_gpu_user && ending.interruption == 0)
    report.unchecked_reasons.emplace_back("the program ended before a process that used the GPU, which was killed");
}

/// Each test has left a folder, and removing thousands in turn waits on the disk for seconds.
void remove_reports(const fs::path& folder) {
  constexpr std::size_t kFoldersEach = 64;
  constexpr std::size_t kMostThreads = 16;
  const std::vector<fs::path> paths(fs::directory_iterator(folder), {});
  const std::size_t threads = std::min(paths.size() / kFoldersEach, kMostThreads);
  run_on_threads(threads, [&](unsigned thread) {
    std::error_code ignored;
    for (std::size_t index = thread; index < paths.size(); index += threads) fs::remove_all(paths[index], ignored);
  });
}

}  // namespace

Report run(const Options& options) {
  require_valid(options);
  Report report{options.command};
  if (!fs::exists(private_lib_dir() / "libmxv_bind.so")) {
    report.unchecked_reasons.emplace_back("this build of mxverify has no emulator that a program can load");
    return report;
  }
  const ScratchFolder scratch(fs::absolute(fs::temp_directory_path()));
  fs::create_directory(scratch.path() / "reports");
  execute(options, scratch.path(), report);
  if (report.interruption != 0)
    report.unchecked_reasons.push_back(fmt::format("the run was cut short ({})", strsignal(report.interruption)));
  gather(scratch.path() / "reports", report);
  remove_reports(scratch.path() / "reports");

  for (Occurrence& each : report.findings) {
    if (options.strict && !each.finding.is_gap()) each.finding.severity = Severity::error;
  }
  excuse(options.known_failures, report);
  return report;
}

}  // namespace mxv::run
