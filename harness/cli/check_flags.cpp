#include "cli/check_flags.hpp"

#include <sys/ioctl.h>

#include "cli/parsing/arguments.hpp"
#include "diagnose/wording.hpp"
#include "leaderboard/task.hpp"
#include "report/formats.hpp"
#include "report/text.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace mxv::cli {

void RunFlags::add_to(CLI::App& parser) {
  parser.add_option("--device", device_, "emulator, hip or cuda (default: MXVERIFY_DEVICE, or else emulator)")
      ->type_name("NAME");
  parser.add_option("--cflags", cflags_, "Compiler flags, placed after ours")
      ->type_name("FLAGS")
      ->allow_extra_args(false);
  parser.add_option("--abi", abi_, "How a code object is launched: aiter-f4gemm")->type_name("NAME");
  parser.add_option("--aiter", aiter_, "A checkout of ROCm/aiter, for a .py file")->type_name("DIR");
  parser.add_option("--threads", threads_, "Threads to use (default: one for each core)")
      ->check(CLI::Range(0, 1024).description(""))
      ->type_name("N");
  parser.add_flag("--no-sanitize", no_sanitize_, "Watch bounds only, not waits, races, hazards or undefined data");
  parser.add_flag("--strict", strict_, "Count warnings as errors");
  parser.add_option("--timeout", timeout_, "Time limit for one case (default: grows with the shape)")
      ->type_name("SECONDS");
  parser.add_option("--step-limit", step_limit_, "Wave instructions after which a workgroup counts as hung")
      ->type_name("N");
  parser.add_option("--memory-limit", memory_limit_, "Memory that the kernel's process may use, such as 16G")
      ->type_name("SIZE");
}

void RunFlags::apply(check::TargetOptions& target, check::RunOptions& run) const {
  if (device_) target.device = check::find_device(*device_);
  if (!cflags_.empty()) {
    target.cflags = diagnose::joined(cflags_, " ");
    target.build_folder.clear();
  }
  if (abi_) target.abi = *abi_;
  if (aiter_) target.aiter = *aiter_;
  if (timeout_) run.timeout_seconds = parse_seconds(*timeout_);
  if (step_limit_) run.step_limit = parse_count(*step_limit_);
  if (memory_limit_) run.memory_limit = parse_bytes(*memory_limit_);
  if (no_sanitize_) run.sanitize = false;
  if (strict_) run.strict = true;
  target.policy = leaderboard::policy();
  run.threads = threads_;
  set_default_threads(threads_);
  run.show_output = true;
}

void Reporter::add_to(CLI::App& parser) {
  parser.add_flag("--stats", stats_, "Print each launch's wave instructions, MFMAs, bytes, registers, LDS and spills");
  files_.add_to(parser);
}

void Reporter::show_progress(const std::string& line) {
  if (!is_terminal(stderr)) return;
  winsize size{};
  const std::size_t width = ioctl(fileno(stderr), TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
  const std::string text = printable(line);
  std::fprintf(stderr, "\033[K%s\r", text.substr(text.size() - std::min(width, text.size())).c_str());
}

void Reporter::add(check::TargetReport report) {
  show_progress("");
  const std::string text = report::render_text(report, {Palette::of(stdout), stats_});
  std::printf("%s%s", reports_.empty() ? "" : "\n", text.c_str());
  std::fflush(stdout);
  // Only the page shows the wrong outputs again, and over many targets they add up.
  if (!files_.wants(ReportFiles::html)) {
    for (check::Failure& failure : report.failures) failure.evidence.reset();
  }
  reports_.push_back(std::move(report));
}

Exit Reporter::finish() {
  if (reports_.size() > 1) std::printf("\n%s", report::render_summary(reports_, Palette::of(stdout)).c_str());
  std::fflush(stdout);
  files_.write(reports_, {report::render_json, report::render_junit, report::render_page, report::render_sarif});
  return exit_for(check::verdict_of(reports_));
}

}  // namespace mxv::cli
