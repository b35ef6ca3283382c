// hipRTC, by running clang on the compact headers.

#include <fmt/core.h>
#include <hip/hiprtc.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "hip/runtime/runtime.hpp"
#include "support/atomic_file.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"
#include "support/shell.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is part of hipRTC's interface.
struct _hiprtcProgram {
  std::string source;
  std::string name;
  std::map<std::string, std::string> headers;
  /// C++ expressions that name kernels or variables, and after a compile their symbols.
  std::map<std::string, std::string> names;
  std::string log;
  std::string code;
};

namespace {

using Program = _hiprtcProgram;
namespace fs = std::filesystem;

constexpr double kCompileSeconds = 600;

std::string read_file(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// Taking each address instantiates templates, and leaves the symbols where `read_names` finds them.
std::string with_name_table(const Program& program) {
  std::string source = program.source + "\n";
  std::size_t index = 0;
  for (const auto& [expression, symbol] : program.names) {
    source += fmt::format("extern \"C\" __device__ __attribute__((used)) const auto __mxv_name_{} = {};\n", index++,
                          expression);
  }
  return source;
}

void read_names(Program& program, const std::string& assembly) {
  std::size_t index = 0;
  for (auto& [expression, symbol] : program.names) {
    const std::size_t label = assembly.find(fmt::format("\n__mxv_name_{}:", index++));
    if (label == std::string::npos) continue;
    std::string label_text;
    std::string directive;
    std::istringstream(assembly.substr(label, 8192)) >> label_text >> directive >> symbol;
  }
}

bool run_clang(Program& program, const fs::path& folder, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {mxv::environment_value("MXVERIFY_CLANG").value_or(MXV_CLANG),
                               "--config=" + (mxv::share_dir() / "hip.cfg").string(), "-O3"});
  flags.insert(flags.end(), {"--offload-arch=gfx950", "--cuda-device-only", "--no-gpu-bundle-output", "-I",
                             folder / "include", "-x", "hip", folder / "program.hip", "-o", folder / "output"});
  const mxv::ProcessResult result = mxv::run_process({.command = flags}, kCompileSeconds);
  program.log = result.output;
  return result.status.succeeded();
}

bool compile(Program& program, std::vector<std::string> flags) {
  const mxv::ScratchFolder scratch;
  const fs::path& folder = scratch.path();
  for (const auto& [name, text] : program.headers) {
    const fs::path relative = fs::path(name).lexically_normal().relative_path();
    if (relative.empty() || *relative.begin() == "..")
      throw std::runtime_error("the header name " + name + " is not usable");
    fs::create_directories((folder / "include" / relative).parent_path());
    mxv::write_file_atomically(folder / "include" / relative, text);
  }
  const std::string source = "#include <hip/compact/rtc_prelude.h>\n#line 1\n" + with_name_table(program);
  mxv::write_file_atomically(folder / "program.hip", source);
  if (!run_clang(program, folder, flags)) return false;
  program.code = read_file(folder / "output");
  if (program.names.empty()) return true;
  flags.emplace_back("-S");
  if (!run_clang(program, folder, flags)) return false;
  read_names(program, read_file(folder / "output"));
  return true;
}

std::string first_error(const std::string& log) {
  const std::size_t start = log.find("error: ");
  return start == std::string::npos ? log : log.substr(start, log.find('\n', start) - start);
}

hiprtcResult copy_size(const Program* program, std::string Program::* text, std::size_t extra, std::size_t* size) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (size == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  *size = (program->*text).size() + extra;
  return HIPRTC_SUCCESS;
}

hiprtcResult copy_text(const Program* program, std::string Program::* text, std::size_t extra, char* to) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (to == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  std::copy_n((program->*text).c_str(), (program->*text).size() + extra, to);
  return HIPRTC_SUCCESS;
}

}  // namespace

const char* hiprtcGetErrorString(hiprtcResult result) {
  switch (result) {
#define MXV_NAME(name, value) \
  case name:                  \
    return #name;
    __MXV_HIPRTC_RESULTS(MXV_NAME)
  }
  return "an unknown hipRTC error";
}

hiprtcResult hiprtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  *major = 9;
  *minor = 0;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name, int header_count,
                                 const char* const* headers, const char* const* header_names) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || header_count < 0 || (header_count > 0 && (headers == nullptr || header_names == nullptr))) {
    return HIPRTC_ERROR_INVALID_INPUT;
  }
  *program = new Program{.source = source, .name = name != nullptr ? name : "a program"};
  for (int i = 0; i < header_count; ++i) (*program)->headers[header_names[i]] = headers[i];
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  delete std::exchange(*program, nullptr);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* expression) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (expression == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  if (!program->code.empty()) return HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  program->names.try_emplace(expression);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int option_count, const char* const* options) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (option_count < 0 || (option_count > 0 && options == nullptr)) return HIPRTC_ERROR_INVALID_INPUT;
  std::vector<std::string> flags(options, options + option_count);
  std::erase_if(flags, [](const std::string& flag) {
    return flag.starts_with("--offload-arch=gfx950") || flag.starts_with("--gpu-architecture=gfx950");
  });
  try {
    if (compile(*program, flags)) return HIPRTC_SUCCESS;
    const std::string first_log = program->log;
    flags.emplace_back("-DMXV_HIP_OWN_INT64");
    if (compile(*program, flags)) return HIPRTC_SUCCESS;
    program->log = first_log;
  } catch (const std::exception& error) {
    program->log = error.what();
  }
  // Programs often fall back on other code, so this alone is no error.
  mxv::hip::call([&](mxv::hip::Runtime& runtime) {
    runtime.add_finding(mxv::FindingKind::build_failed,
                        fmt::format("hipRTC cannot compile {}: {}", program->name, first_error(program->log)),
                        mxv::Severity::warning);
  });
  return HIPRTC_ERROR_COMPILATION;
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char* expression, const char** symbol) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_PROGRAM;
  if (expression == nullptr || symbol == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  if (program->code.empty()) return HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
  const auto found = program->names.find(expression);
  if (found == program->names.end() || found->second.empty()) return HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *symbol = found->second.c_str();
  return HIPRTC_SUCCESS;
}

// The log is followed by a NUL, and the code is not.
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
  return copy_size(program, &Program::log, 1, size);
}
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) { return copy_text(program, &Program::log, 1, log); }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
  return copy_size(program, &Program::code, 0, size);
}
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) { return copy_text(program, &Program::code, 0, code); }
