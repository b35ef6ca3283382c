#include "check/target.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "check/python_target.hpp"
#include "diagnose/wording.hpp"
#include "support/add_once.hpp"
#include "support/cannot_check.hpp"
#include "support/find_by_name.hpp"
#include "support/install_paths.hpp"
#include "support/read_file.hpp"
#include "support/shell.hpp"
#include "toolchain/build_cache.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/cuda_compiler.hpp"
#include "toolchain/leading_headers.hpp"
#include "toolchain/stand_in.hpp"
#include "worker/worker_process.hpp"

namespace mxv::check {
namespace {

/// It lies among the variants, but is no GEMM, and so is checked only by name.
constexpr std::string_view kMoeLayer = "moe";

namespace fs = std::filesystem;
using namespace toolchain;
using Words = std::vector<std::string>;

enum class Form { built_in, hip, cuda, library, code_object, python };

constexpr std::pair<std::string_view, Form> kForms[] = {{".hip", Form::hip},           {".cu", Form::cuda},
                                                        {".so", Form::library},        {".co", Form::code_object},
                                                        {".hsaco", Form::code_object}, {".py", Form::python}};

constexpr std::string_view kAiterF4gemm = "aiter-f4gemm";
constexpr std::string_view kFunctionStub = "function_stub.cu";
constexpr std::size_t kMostErrorLines = 40;

std::optional<Form> form_of(const fs::path& name) {
  if (!name.has_extension() && !name.has_parent_path()) return Form::built_in;
  const auto* found = std::ranges::find(kForms, name.extension().string(), &std::pair<std::string_view, Form>::first);
  if (found != std::end(kForms)) return found->second;
  if (name.filename().string().find(".so.") != std::string::npos) return Form::library;
  return std::nullopt;
}

fs::path variants_dir(DeviceKind device) {
  return private_lib_dir() / "variants" / (device == DeviceKind::cuda ? "cuda" : "gfx950");
}

Words worker_command(std::string_view adapter, const fs::path& file) {
  return {private_lib_dir() / "mxv-worker", std::string(adapter), file};
}

void require_binary(const std::string& name) {
  std::string start(4, '\0');
  std::ifstream(name, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  // ELF, or an offload bundle, plain or compressed.
  if (start != "\177ELF" && start != "__CL" && start != "CCOB") {
    throw InputError(name + " is neither a shared library nor a code object");
  }
}

void require_built_in(const std::string& name) {
  Words known = built_in_variants(DeviceKind::emulator);
  for (const std::string& variant : built_in_variants(DeviceKind::cuda)) add_once(known, variant);
  if (known.empty() || name == kMoeLayer || std::ranges::count(known, name) > 0) return;
  throw InputError(
      fmt::format("there is no variant '{}'. The built-in variants are {}, and moe; a file needs its extension", name,
                  diagnose::listed(known)));
}

BuildRequest request_for(const Target& target, Words compiler, Language language) {
  for (std::string& flag : split_words(target.options.cflags)) compiler.push_back(std::move(flag));
  const fs::path& folder = target.options.build_folder;
  BuildRequest request{std::move(compiler), language, target.file, folder.empty() ? fs::current_path() : folder};
  if (target.function.empty()) return request;
  request.command.push_back("-DMXV_FUNCTION=" + target.function);
  request.epilogue = share_dir() / kFunctionStub;
  return request;
}

Words prelude_command_for(const Target& target, Words compiler) {
  for (const std::string& flag : split_words(target.options.cflags)) {
    if (flag.starts_with("-D")) {
      compiler.push_back(flag);
    } else if (!flag.starts_with("-mllvm=")) {
      // Other flags may name files, or change what the headers mean in another folder.
      return {};
    }
  }
  // A header in <> may then be the user's own.
  if (std::ranges::any_of(kSearchVariables, [](const char* name) { return environment_value(name).has_value(); }))
    return compiler;
  for (const std::string& header : leading_headers(read_file(target.file)))
    compiler.insert(compiler.end(), {"-include", header});
  return compiler;
}

std::vector<BuildRequest> attempts_for(const Target& target, Form form) {
  if (form == Form::cuda && target.device == DeviceKind::cuda)
    return {request_for(target, cuda_compiler(), Language::cuda)};
  HipCompiler compiler = find_hip_compiler();
  std::vector<BuildRequest> attempts{request_for(target, compiler.command, Language::hip)};
  if (compiler.rocm.empty()) {
    attempts[0].prelude_command = prelude_command_for(target, compiler.command);
    // Real HIP headers bring in standard headers that ours leave out for speed, and some code counts on them.
    compiler.command.emplace_back("-DMXV_HIP_ALL_STD_HEADERS");
    attempts.push_back(request_for(target, compiler.command, Language::hip));
  }
  return attempts;
}

std::string first_lines(const std::string& text) {
  std::size_t end = 0;
  for (std::size_t line = 0; line < kMostErrorLines && end != std::string::npos; ++line) end = text.find('\n', end + 1);
  const std::size_t last = text.find_last_not_of('\n');
  return end < last ? text.substr(0, end) + "\n[...]" : text.substr(0, last + 1);
}

bool lacks_a_tool(const std::string& errors) {
  return errors.find("unable to execute command: posix_spawn failed") != std::string::npos ||
         errors.find("unable to find 'llvm-objcopy'") != std::string::npos;
}

bool fails_first_in_stub(const std::string& errors) {
  const std::size_t first = errors.find(" error");
  const std::size_t line = first == std::string::npos ? 0 : errors.rfind('\n', first) + 1;
  return errors.substr(line, first - line).find(kFunctionStub) != std::string::npos;
}

/// The stand-in's hipcc also tries HIP's own headers, and links ROCm's math library, where it finds them.
/// `get` finds or builds a request's library.
fs::path library_from_hipcc(Target& target, fs::path (*get)(const BuildRequest&)) {
  fs::path rocm;
  try {
    rocm = stand_in_for_rocm();
  } catch (const std::runtime_error&) {
    // Without Python there is no second try, and the first one's errors stand.
    return {};
  }
  fs::path library = get(request_for(target, {rocm / "bin/hipcc", "-std=gnu++20", "-fPIC", "-shared"}, Language::hip));
  if (!library.empty())
    target.notes.emplace_back(
        "the compact HIP headers lack something that it uses, so it was built with HIP's own or with ROCm's math "
        "library");
  return library;
}

BuildResult compile(Target& target, Form form) {
  const std::vector<BuildRequest> attempts = attempts_for(target, form);
  const bool may_use_hipcc = attempts.size() > 1;
  BuildResult result;
  for (const BuildRequest& attempt : attempts) {
    if (result.library.empty()) result.library = find_cached(attempt);
  }
  // Finding hipcc takes a start of Python, which most files never need.
  if (result.library.empty() && may_use_hipcc && has_failed_before(attempts.back()))
    result.library = library_from_hipcc(target, find_cached);
  for (const BuildRequest& attempt : attempts) {
    if (result.library.empty()) result = build(attempt);
  }
  if (result.library.empty() && may_use_hipcc && !lacks_a_tool(result.errors) && !fails_first_in_stub(result.errors))
    result.library = library_from_hipcc(target, [](const BuildRequest& request) { return build(request).library; });
  return result;
}

std::string function_of(const std::string& name) {
  return name.substr(std::min(file_of(name).size() + 2, name.size()));
}

void require_usable_function(const std::string& name, Form form, const TargetOptions& options) {
  const std::string function = function_of(name);
  if (name == file_of(name)) {
    if (!options.arguments.empty())
      throw InputError(fmt::format("--args goes with a function, as in {}::FUNCTION", name));
    return;
  }
  const auto is_in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("_:.<>, ", letter) != nullptr;
  };
  if (function.empty() || !std::ranges::all_of(function, is_in_name))
    throw InputError(fmt::format("'{}' is no name of a function", function));
  if (form == Form::code_object) throw InputError("a code object has no host function; --abi says how it is launched");
  if (options.arguments.empty() && (form == Form::python || std::ranges::count(fixed_symbols(), function) != 0)) return;
  if (options.arguments.empty())
    throw InputError(fmt::format(
        "--args must say what the parameters of {} are, such as --args c,a,b_q,b_scale,m,n,k,stream", function));
  definition_for(options.arguments, form == Form::python);
}

void prepare_source(Target& target, Form form) {
  // That there is no GPU says more than that there is no compiler for it.
  if (target.device != DeviceKind::emulator) require_device(target.device);
  bool lacks_function = false;
  try {
    const BuildResult result = compile(target, form);
    if (!result.library.empty()) {
      target.program.command = worker_command("library", result.library);
    } else if (lacks_a_tool(result.errors)) {
      throw CannotCheck(fmt::format("clang cannot start one of its own tools. {}", kHowToGetClang));
    } else if (fails_first_in_stub(result.errors)) {
      lacks_function = true;
    } else {
      target.findings.push_back(
          {FindingKind::build_failed, Severity::warning, "it does not compile:\n" + first_lines(result.errors)});
      if (const auto lack = form == Form::hip ? lack_in_compact_headers(result.errors) : std::nullopt) {
        target.findings.push_back({FindingKind::unsupported, Severity::warning, *lack});
      }
    }
  } catch (const std::runtime_error& error) {
    // A full disk, say, is no fault of the input.
    throw CannotCheck(error.what());
  }
  if (lacks_function)
    throw InputError(fmt::format(
        "{} has no host function {}, or has several of that name. For a kernel, name the function that launches it",
        target.file.string(), target.function));
}

void prepare_built_in(Target& target) {
  const fs::path library = variants_dir(target.device) / (target.name + ".so");
  if (!fs::exists(library)) {
    require_device(target.device);
    throw CannotCheck(
        fmt::format("this mxverify was built without that variant for --device {}", name_of(target.device)));
  }
  target.program.command = worker_command("library", library);
}

}  // namespace

std::string file_of(const std::string& name) {
  const std::size_t colons = name.find("::", name.rfind('/') + 1);
  return colons != std::string::npos && access(name.c_str(), F_OK) != 0 ? name.substr(0, colons) : name;
}

std::vector<std::string> built_in_variants(DeviceKind device) {
  Words names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(variants_dir(device), ignored)) {
    if (entry.path().extension() == ".so" && entry.path().stem() != kMoeLayer) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> default_targets(const TargetOptions& options) {
  Words names = built_in_variants(device_for("", options));
  // Its report then says why there is none.
  if (names.empty()) names.emplace_back("auto");
  return names;
}

DeviceKind find_device(std::string_view name) {
  return find_by_name(worker::kAllDevices, name, "device", [](DeviceKind device) { return name_of(device); });
}

std::string require_device(DeviceKind device) {
  const worker::Program nothing{.command = worker_command("library", "/dev/null"), .start = {device}};
  return worker::WorkerProcess(nothing, {.seconds = 60, .memory = UINT64_MAX}, false).device_name();
}

DeviceKind device_for(const std::string& name, const TargetOptions& options) {
  if (options.device) return *options.device;
  if (form_of(file_of(name)) == Form::cuda) return DeviceKind::cuda;
  return find_device(environment_value("MXVERIFY_DEVICE").value_or("emulator"));
}

void require_usable_target(const std::string& target, const TargetOptions& options) {
  const std::string name = file_of(target);
  require_known_names(options.contract);
  if (!options.abi.empty() && options.abi != kAiterF4gemm) {
    throw InputError(fmt::format("there is no ABI '{}': the only one is {}", options.abi, kAiterF4gemm));
  }
  if (!options.aiter.empty() && !fs::is_directory(options.aiter)) {
    throw InputError("--aiter names no folder: " + options.aiter.string());
  }
  split_words(options.cflags);
  const DeviceKind device = device_for(name, options);
  const std::optional<Form> form = form_of(name);
  if (form == Form::built_in) return require_built_in(target);
  if (access(name.c_str(), R_OK) != 0) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
  if (!form || !fs::is_regular_file(name)) throw InputError(name + " is not a .hip, .cu, .so, .co, .hsaco or .py file");
  require_usable_function(target, *form, options);
  if (form == Form::library || form == Form::code_object) require_binary(name);
  if (form == Form::code_object && options.abi.empty()) {
    throw InputError(fmt::format("{} is a code object, so say how it is launched: --abi {}", name, kAiterF4gemm));
  }
  if ((form == Form::hip || form == Form::code_object) && device == DeviceKind::cuda) {
    throw InputError(name + " is for an AMD GPU, so it cannot run on --device cuda");
  }
  if (form == Form::python && device != DeviceKind::emulator) {
    throw InputError(name + " runs in the emulator only");
  }
}

Target prepare_target(const std::string& name, const TargetOptions& options) {
  require_usable_target(name, options);
  const Form form = *form_of(file_of(name));
  Target target{.name = name, .options = options, .device = device_for(name, options), .function = function_of(name)};
  target.program.start = {target.device, target.function.empty() ? fixed_symbols() : Names{target.function}};
  if (form != Form::built_in) target.file = fs::absolute(file_of(name));
  if (!options.aiter.empty()) target.options.aiter = fs::absolute(options.aiter);
  switch (form) {
    case Form::built_in:
      prepare_built_in(target);
      break;
    case Form::hip:
    case Form::cuda:
      prepare_source(target, form);
      break;
    case Form::library:
      target.program.command = worker_command("library", target.file);
      break;
    case Form::code_object:
      target.program.command = worker_command(options.abi, target.file);
      break;
    case Form::python:
      target.is_python = true;
      prepare_python_worker(target);
      break;
  }
  return target;
}

}  // namespace mxv::check
