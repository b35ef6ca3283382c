// Our headers, our library and the real HIP must all describe one interface. The lists of names come from our headers,
// so whatever is added to them is compared too.

#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>

#include "hip/hip_program.hpp"
#include "support/install_paths.hpp"
#include "support/shell.hpp"

namespace mxv::testing {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;

std::string header(const std::string& name) {
  return std::regex_replace(read_text(share_dir() / "include/hip" / name), std::regex("//.*"), "");
}

std::vector<std::string> matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

std::string c_declarations(const std::string& name) {
  const std::string text = header(name);
  const std::size_t start = text.find("extern \"C\" {");
  return text.substr(start, text.find("\n}", start) + 2 - start);
}

std::vector<std::string> function_names(const std::string& name) { return matches(c_declarations(name), R"((\w+)\()"); }

/// A program that prints the value of every constant, and the layout of every structure.
std::string constants_and_layouts_program() {
  const std::string text =
      header("compact/api_types.h") + header("compact/device_properties.h") + header("compact/errors.h");
  std::string program =
      "#include <hip/hip_runtime_api.h>\n#include <cstddef>\n#include <cstdio>\n#define SHOW(x) std::printf(#x \" "
      "%lld\\n\", (long "
      "long)(x));\nint main() {\n";
  for (const char* pattern : {R"(\b((?:hip|HIP_)\w+) = [\dh])", R"(#define (\w+) [0(])", R"(X\((hip\w+),)"}) {
    for (const auto& name : matches(text, pattern)) program += "SHOW(" + name + ")\n";
  }
  for (const auto& name : matches(text, R"((?:using|\nstruct|\nenum) (\w+))")) {
    program += fmt::format("SHOW(sizeof({0})) SHOW(alignof({0}))\n", name);
  }
  for (const auto& name : matches(text, R"(\nstruct (\w+))")) {
    const std::size_t start = text.find("struct " + name + " {");
    const std::string body =
        text.substr(start, std::min(text.find("};", start), text.find("constexpr", start)) - start);
    for (const auto& field : matches(body, R"(\b([A-Za-z]\w*)(?:\[\d+\])?[,;])")) {
      program += fmt::format("SHOW(offsetof({0}, {1})) SHOW(sizeof({0}::{1}))\n", name, field);
    }
  }
  return program + "}\n";
}

TEST(HipInterface, TheLibraryHasEveryDeclaredCall) {
  for (const char* name : {"hip_runtime_api.h", "hip_ext.h", "hiprtc.h"}) {
    EXPECT_THAT(function_names(name), Not(IsEmpty()));
    for (std::string function : function_names(name)) {
      if (function == "hipGetDeviceProperties") function += "R0600";
      EXPECT_NE(dlsym(RTLD_DEFAULT, function.c_str()), nullptr) << function;
    }
  }
}

TEST(HipInterface, TheLibraryExportsNothingElse) {
  const auto lister = fs::path(MXV_CLANG).replace_filename("llvm-nm");
  const ProgramResult symbols = run_program({lister, "-DUj", private_lib_dir() / "libmxv_hip.so"});
  EXPECT_THAT(matches(symbols.out, "(.+)"),
              AllOf(Contains("hipMalloc"), Each(ContainsRegex("^(_*hip|mxv_emu_|_Z24hipExt)"))));
}

TEST(HipInterface, EveryHeaderCompilesWithoutWarningsInEachDialect) {
  std::string source;
  for (const auto& entry : fs::recursive_directory_iterator(share_dir() / "include/hip")) {
    if (entry.is_regular_file() && entry.path().parent_path().filename() != "compact") {
      source += "#include \"" + entry.path().string() + "\"\n";
    }
  }
  // Programs fill the gaps of their release of HIP, and lean on what it includes.
  source += R"(
    __device__ __hip_bfloat16 __float2bfloat16_rn(float x) { return __float2bfloat16(x); }
    __device__ __half atomicAdd(__half* address, __half value) { return unsafeAtomicAdd(address, value); }
    __device__ int larger(int a, size_t b) { return std::max(a, int(min(b, size_t{INT_MAX}))); }
    #ifdef MXV_HIP_ALL_STD_HEADERS
    std::vector<std::string> names;
    #endif)";
  const TempDir folder;
  const auto file = folder.write("all.hip", source);
  for (const std::vector<std::string>& flags :
       {std::vector<std::string>{"-std=c++17", "-D__HIP_NO_HALF_CONVERSIONS__", "-D__HIP_NO_HALF_OPERATORS__"},
        {"-std=gnu++23", "-ffast-math", "-DMXV_HIP_ALL_STD_HEADERS"}}) {
    std::vector<std::string> all = {"-fsyntax-only", "-Wall"};
    all.insert(all.end(), flags.begin(), flags.end());
    EXPECT_EQ(compile_hip(file, all).err, "");
  }
}

class RealHip : public Test {
 protected:
  void SetUp() override {
    if (!real_headers)
      GTEST_SKIP() << "needs HIP 7's headers: set MXVERIFY_HIP_INCLUDE_DIR to the folder that holds hip/";
  }

  ProgramResult compile(const fs::path& include, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {MXV_CLANG, "-std=c++20", "-D__HIP_PLATFORM_AMD__", "-isystem", include});
    return run_program(arguments);
  }

  const std::optional<std::string> real_headers = environment_value("MXVERIFY_HIP_INCLUDE_DIR");
  const TempDir folder;
};

// Declaring a C function again with another type is an error, and so is naming one that does not exist.
TEST_F(RealHip, EveryCallHasTheSameType) {
  for (const std::string name : {"hip_runtime_api.h", "hip_ext.h", "hiprtc.h"}) {
    // Some distributions of the headers hold only the main one.
    if (name != "hip_runtime_api.h" && !fs::exists(fs::path(*real_headers) / "hip" / name)) continue;
    std::string source = "#include <hip/" + name + ">\nnamespace exists {\n";
    for (const auto& function : function_names(name)) source += "using ::" + function + ";\n";
    source += "}\n" + std::regex_replace(c_declarations(name), std::regex(R"( =\s+\w+)"), "");
    const ProgramResult result = compile(*real_headers, {"-fsyntax-only", folder.write("calls.cpp", source)});
    EXPECT_EQ(result.status, 0) << result.err;
  }
}

TEST_F(RealHip, EveryConstantAndLayoutIsTheSame) {
  const auto source = folder.write("show.cpp", constants_and_layouts_program());
  const auto shown_with = [&](const fs::path& include) {
    const ProgramResult result = compile(include, {source, "-o", folder / "show"});
    EXPECT_EQ(result.status, 0) << result.err;
    return run_program({folder / "show"}).out;
  };
  const std::string ours = shown_with(share_dir() / "include");
  EXPECT_THAT(ours,
              AllOf(HasSubstr("hipErrorNoDevice 100\n"), HasSubstr("gcnArchName"), HasSubstr("hipStreamLegacy 1\n")));
  EXPECT_EQ(ours, shown_with(*real_headers));
}

TEST_F(RealHip, OurKernelsCompile) {
  const fs::path kernels = source_dir() / "kernels/gfx950";
  for (const auto& variant : fs::directory_iterator(kernels / "variants")) {
    const ProgramResult result =
        compile(*real_headers, {"-I", source_dir(), "--offload-arch=gfx950", "--hip-version=7.0.0", "-nogpulib", "-O3",
                                "--hip-path=" + fs::path(*real_headers).parent_path().string(), "-fsyntax-only", "-x",
                                "hip", variant.path()});
    EXPECT_EQ(result.status, 0) << result.err;
  }
}

}  // namespace
}  // namespace mxv::testing
