#include "check/worker/subject.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/worker/interface.hpp"

namespace mxv::python {
namespace {

/// What a submission launches on import belongs to no case. It warms up on whatever torch.empty holds, and a warning
/// that matters comes again in a case, with its shape.
Activity without_warm_up(Activity on_import) {
  std::erase_if(on_import.findings, [](const Finding& finding) {
    if (finding.is_error()) return finding.kind == FindingKind::uninitialized;
    return finding.kind != FindingKind::unsupported && finding.kind != FindingKind::build_failed;
  });
  for (Finding& finding : on_import.findings) finding.message.insert(0, "On import: ");
  std::string names;
  for (const std::string& kernel : on_import.kernels()) names += (names.empty() ? "" : ", ") + kernel;
  if (!names.empty()) on_import.notes.push_back("On import it launched " + names + ".");
  on_import.launches.clear();
  return on_import;
}

struct Submission final : check::Subject {
  Loaded load(check::Device& opened) override {
    device = &opened;
    Loaded loaded;
    if (python_load()) loaded.entries = {check::Entry::gemm};
    loaded.activity = without_warm_up(device->take_activity());
    reported.modelled.clear();
    loaded.activity.add(std::exchange(reported, {}));
    return loaded;
  }

  check::Returned invoke(const check::Invocation& invocation) override {
    std::vector<MxvPythonBuffer> buffers;
    buffers.reserve(invocation.arguments.size());
    for (const check::Argument& argument : invocation.arguments) {
      buffers.push_back({argument.pointer, argument.size, argument.fresh || argument.rewritten});
    }
    const void* result = python_invoke(buffers.data(), invocation.m, invocation.n, invocation.k);
    using enum check::Returned::Status;
    return {.status = result != nullptr ? launched : failed, .result = result, .activity = std::exchange(reported, {})};
  }

  void release(check::Device& /*device*/, void* pointer) override { python_release(pointer); }

  MxvPythonLoad python_load = nullptr;
  MxvPythonInvoke python_invoke = nullptr;
  MxvPythonRelease python_release = nullptr;
  check::Device* device = nullptr;
  Activity reported;
};

Submission submission;

}  // namespace
}  // namespace mxv::python

using mxv::python::submission;

void mxv_python_serve(MxvPythonLoad load, MxvPythonInvoke invoke, MxvPythonRelease release) {
  submission.python_load = load;
  submission.python_invoke = invoke;
  submission.python_release = release;
  mxv::check::serve(submission);
}

void mxv_python_report(const char* category, const char* kind, const char* message, const char* site) {
  using enum mxv::Severity;
  const std::string_view what = category;
  if (what == "note") {
    submission.reported.notes.emplace_back(message);
  } else if (what == "modelled") {
    submission.reported.modelled.emplace_back(message);
  } else {
    submission.reported.findings.push_back(
        {mxv::find_finding_kind(kind), what == "error" ? error : warning, message, site});
  }
}

void mxv_python_release(void* pointer) { submission.device->release(pointer); }
