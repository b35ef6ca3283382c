#include <dlfcn.h>
#include <fmt/core.h>

#include "check/cannot_check.hpp"
#include "check/native/subjects.hpp"

namespace mxv::check {
namespace {

Finding load_failure(const std::string& message) {
  const bool lacks_hip_call = message.find("undefined symbol: hip") != std::string::npos ||
                              message.find("undefined symbol: __hip") != std::string::npos;
  if (lacks_hip_call)
    return {FindingKind::unsupported, Severity::warning, "the HIP runtime lacks a function: " + message};
  return {FindingKind::build_failed, Severity::warning, "the library did not load: " + message};
}

class LibrarySubject : public Subject {
 public:
  explicit LibrarySubject(std::string file) : file_(std::move(file)) {}

  Loaded load(Device& /*device*/) override {
    Loaded loaded;
    library_ = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) {
      loaded.activity.findings.push_back(load_failure(dlerror()));
      return loaded;
    }
    for (const Entry entry : kAllEntries) {
      if (dlsym(library_, std::string(symbol_of(entry)).c_str()) != nullptr) loaded.entries.push_back(entry);
    }
    if (loaded.entries.empty()) {
      throw CannotCheck("no entry point: it exports none of mxv_gemm, mxv_gemm_a4 and mxv_quant as extern \"C\"");
    }
    return loaded;
  }

  Returned invoke(const Invocation& invocation) override {
    const std::string symbol(invocation.splits ? "mxv_gemm_splits" : symbol_of(invocation.entry));
    void* function = dlsym(library_, symbol.c_str());
    if (function == nullptr)
      return failure({FindingKind::unsupported, Severity::warning, symbol + " is not exported", symbol});
    const int status = call(function, invocation);
    if (status == 0) return {};
    if (status == 1) return {.status = Returned::Status::declined};
    return failure({FindingKind::crash, Severity::error, fmt::format("{} returned the error {}", symbol, status),
                    fmt::format("{} returned {}", symbol, status)});
  }

 private:
  static Returned failure(Finding finding) {
    return {.status = Returned::Status::failed, .activity = {.findings = {std::move(finding)}}};
  }

  static int call(void* function, const Invocation& with) {
    const auto pass = [function]<class... Args>(Args... arguments) {
      return reinterpret_cast<int (*)(Args...)>(function)(arguments...);
    };
    const auto at = [&](std::size_t index) { return with.arguments.at(index).pointer; };
    if (with.entry == Entry::quant) return pass(at(0), at(1), at(2), with.m, with.k);
    if (with.entry == Entry::gemm_a4) return pass(at(0), at(1), at(2), at(3), at(4), at(5), with.m, with.n, with.k);
    if (with.splits) return pass(at(0), at(1), at(2), at(3), at(4), with.m, with.n, with.k, *with.splits);
    return pass(at(0), at(1), at(2), at(3), at(4), with.m, with.n, with.k);
  }

  std::string file_;
  void* library_ = nullptr;
};

}  // namespace

std::unique_ptr<Subject> library_subject(std::string file) { return std::make_unique<LibrarySubject>(std::move(file)); }

}  // namespace mxv::check
