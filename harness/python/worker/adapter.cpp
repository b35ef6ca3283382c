#include "worker/adapter.hpp"
#include "support/error.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/worker/interface.hpp"

namespace mxv::python {
namespace {

namespace protocol = worker::protocol;

/// What a file launches on import belongs to no case. It warms up on whatever torch.empty holds, and a warning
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

struct PythonAdapter final : worker::Adapter {
  protocol::Loaded load(worker::Device& opened, const std::vector<std::string>& /*symbols*/) override {
    device = &opened;
    protocol::Loaded loaded;
    if (const std::string text = python_load(); !text.empty())
      loaded.exports = {protocol::decode<protocol::Export>(text)};
    if (!bad_input.empty()) throw InputError(bad_input);
    loaded.activity = without_warm_up(device->take_activity());
    reported.modelled.clear();
    loaded.activity.add(std::exchange(reported, {}));
    return loaded;
  }

  worker::Returned invoke(const protocol::Request& request, const std::vector<worker::Placed>& placed,
                          void* /*stream*/) override {
    std::vector<MxvPythonBuffer> buffers;
    buffers.reserve(placed.size());
    for (const worker::Placed& each : placed) buffers.push_back({each.pointer, each.fresh || each.rewritten});
    const bool has_output = python_invoke(protocol::encode(request).c_str(), buffers.data());
    worker::Returned returned{has_output ? protocol::Status::finished : protocol::Status::failed,
                              {},
                              std::exchange(reported, {}),
                              std::exchange(closeness, {})};
    for (std::size_t index = 0; index < buffers.size() && has_output; ++index) {
      if (request.buffers[index].is_returned) returned.results.push_back(buffers[index].pointer);
    }
    return returned;
  }

  bool let_go(void* pointer) override { return python_let_go(pointer); }
  bool is_torch() const override { return true; }

  MxvPythonLoad python_load = nullptr;
  MxvPythonInvoke python_invoke = nullptr;
  MxvPythonLetGo python_let_go = nullptr;
  worker::Device* device = nullptr;
  Activity reported;
  std::string bad_input;
  protocol::Closeness closeness{};
};

PythonAdapter adapter;

}  // namespace
}  // namespace mxv::python

using mxv::python::adapter;

void mxv_python_serve(MxvPythonLoad load, MxvPythonInvoke invoke, MxvPythonLetGo let_go) {
  adapter.python_load = load;
  adapter.python_invoke = invoke;
  adapter.python_let_go = let_go;
  mxv::worker::serve(adapter);
}

void mxv_python_report(const char* category, const char* text) {
  const std::string_view what = category;
  if (what == "finding") return adapter.reported.findings.push_back(mxv::worker::protocol::decode<mxv::Finding>(text));
  if (what == "bad input") adapter.bad_input = text;
  if (what == "is close") {
    using enum mxv::worker::protocol::Closeness;
    const std::string_view answer = text;
    adapter.closeness = answer == "True" ? close : answer == "False" ? far : unknown;
  }
  if (what == "note") adapter.reported.notes.emplace_back(text);
  if (what == "modelled") adapter.reported.modelled.emplace_back(text);
}

void mxv_python_release(void* pointer) { adapter.device->release(pointer); }
