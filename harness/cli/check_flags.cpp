#include "cli/check_flags.hpp"

#include <sys/ioctl.h>

#include <CLI/Validators.hpp>

#include "cli/parsing/arguments.hpp"
#include "diagnose/wording.hpp"
#include "leaderboard/task.hpp"
#include "report/formats.hpp"
#include "report/text.hpp"
#include "support/error.hpp"

namespace mxv::cli {

Exit exit_for(check::Verdict verdict) {
  return verdict == check::Verdict::pass   ? Exit::passed
         : verdict == check::Verdict::fail ? Exit::wrong
                                           : Exit::unchecked;
}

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
  run.show_output = true;
}

void Reporter::add_to(CLI::App& parser) {
  parser.add_flag("--stats", stats_, "Print each launch's wave instructions, MFMAs, bytes, registers, LDS and spills");
  parser.add_option("--json", json_, "Write the report as JSON")->type_name("FILE");
  parser.add_option("--junit", junit_, "Write the report as JUnit XML")->type_name("FILE");
  parser.add_option("--html", html_, "Write the report as one web page, with error maps")->type_name("FILE");
  parser.add_option("--sarif", sarif_, "Write the findings as SARIF, for editors and pull requests")->type_name("FILE");
}

void Reporter::open(const std::vector<std::string>& inputs) {
  const std::pair<const std::string&, Render> formats[] = {{json_, report::render_json},
                                                           {junit_, report::render_junit},
                                                           {html_, report::render_page},
                                                           {sarif_, report::render_sarif}};
  for (const auto& [path, render] : formats) {
    if (path.empty()) continue;
    if ((path == json_) + (path == junit_) + (path == html_) + (path == sarif_) > 1)
      throw InputError("two reports would go to " + path);
    for (const std::string& input : inputs) require_distinct(path, input);
    files_.emplace_back(path, render);
  }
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
  if (html_.empty()) {
    for (check::Failure& failure : report.failures) failure.evidence.reset();
  }
  reports_.push_back(std::move(report));
}

Exit Reporter::finish() {
  if (reports_.size() > 1) std::printf("\n%s", report::render_summary(reports_, Palette::of(stdout)).c_str());
  std::fflush(stdout);
  for (auto& [file, render] : files_) {
    file.write(render(reports_));
    file.commit();
  }
  return exit_for(check::verdict_of(reports_));
}

}  // namespace mxv::cli
