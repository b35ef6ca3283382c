#include <dlfcn.h>
#include <ffi.h>
#include <fmt/core.h>

#include <algorithm>

#include "support/cannot_check.hpp"
#include "worker/adapters/adapters.hpp"
#include "worker/adapters/host_state.hpp"

namespace mxv::worker {
namespace {

Finding load_failure(const std::string& message) {
  const bool lacks_hip_call = message.find("undefined symbol: hip") != std::string::npos ||
                              message.find("undefined symbol: __hip") != std::string::npos;
  if (lacks_hip_call)
    return {FindingKind::unsupported, Severity::warning, "the HIP runtime lacks a function: " + message};
  return {FindingKind::build_failed, Severity::warning, "the library did not load: " + message};
}

Returned failure(Finding finding) {
  return {.status = protocol::Status::failed, .activity = {.findings = {std::move(finding)}}};
}

/// An integer goes as 64 bits, which suits a parameter of any integer type.
union Word {
  int64_t integer;
  void* pointer;
  float single;
  double real;
};

class LibraryAdapter : public Adapter {
 public:
  explicit LibraryAdapter(std::string file) : file_(std::move(file)) {}

  protocol::Loaded load(Device& /*device*/, const std::vector<std::string>& symbols) override {
    void* library = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return {.activity = {.findings = {load_failure(dlerror())}}};
    const auto stub = reinterpret_cast<void* (*)(const char**)>(dlsym(library, "mxv_function"));
    protocol::Loaded loaded;
    for (const std::string& symbol : symbols) {
      const char* types = "";
      void* function = stub != nullptr ? stub(&types) : dlsym(library, symbol.c_str());
      if (function == nullptr) continue;
      functions_[symbol] = {function, types};
      states_.push_back(HostState::of(function));
      loaded.exports.push_back({.symbol = symbol, .types = types});
    }
    return loaded;
  }

  Returned invoke(const protocol::Request& request, const std::vector<Placed>& buffers, void* stream) override {
    const auto& [function, letters] = functions_.at(request.symbol);
    std::vector<Word> words(request.arguments.size());
    std::vector<ffi_type*> types(words.size(), &ffi_type_pointer);
    std::vector<void*> addresses;
    for (std::size_t i = 0; i < words.size(); ++i) {
      using Kind = protocol::Argument::Kind;
      const auto& [name, kind, value] = request.arguments[i];
      const char letter = i < letters.size() ? letters[i] : 'i';
      addresses.push_back(&words[i]);
      if (kind != Kind::integer) {
        words[i].pointer = kind == Kind::buffer ? buffers.at(value).pointer : (kind == Kind::stream ? stream : nullptr);
        continue;
      }
      types[i] = letter == 'f' ? &ffi_type_float : (letter == 'd' ? &ffi_type_double : &ffi_type_sint64);
      words[i] = letter == 'f' ? Word{.single = static_cast<float>(value)}
                               : (letter == 'd' ? Word{.real = static_cast<double>(value)} : Word{value});
    }
    ffi_cif call;
    ffi_arg result = 0;
    if (ffi_prep_cif(&call, FFI_DEFAULT_ABI, words.size(), &ffi_type_sint, types.data()) != FFI_OK)
      throw DriverError("libffi cannot make the call");
    ffi_call(&call, reinterpret_cast<void (*)()>(function), &result, addresses.data());

    const int status = request.returns_status ? static_cast<int>(result) : 0;
    if (status == 0) return {};
    if (status == 1) return {.status = protocol::Status::declined};
    return failure({FindingKind::crash, Severity::error,
                    fmt::format("{} returned the error {}", request.symbol, status),
                    fmt::format("{} returned {}", request.symbol, status)});
  }

  bool holds_nothing_new() const override {
    return std::ranges::all_of(states_, [](const auto& state) { return state && state->is_unchanged(); });
  }

 private:
  std::string file_;
  std::vector<std::optional<HostState>> states_;
  /// Each with the letters of its parameters' types, if they are known.
  std::map<std::string, std::pair<void*, std::string>> functions_;
};

}  // namespace

std::unique_ptr<Adapter> library_adapter(std::string file) { return std::make_unique<LibraryAdapter>(std::move(file)); }

}  // namespace mxv::worker
