#include <sys/stat.h>

#include <future>

#include "check/target.hpp"
#include "checking.hpp"
#include "support/install_paths.hpp"
#include "support/read_file.hpp"
#include "support/shell.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/leading_headers.hpp"

namespace mxv::check {
namespace {

namespace fs = std::filesystem;

class Building : public Checking {
 protected:
  fs::path library_of(const std::string& file, const std::string& cflags = "") {
    return prepare_target(folder / file, {.cflags = cflags}).program.command.at(2);
  }

  static ino_t inode_of(const fs::path& file) {
    struct stat status{};
    stat(file.c_str(), &status);
    return status.st_ino;
  }

  std::string tiny_source() {
    folder.write("my header.h", "#define ANSWER 1\n");
    folder.write("tiny.hip", "#include \"my header.h\"\nextern \"C\" int mxv_gemm() { return ANSWER; }\n");
    return "tiny.hip";
  }
};

TEST_F(Building, IsCachedUntilAHeaderOrAFlagChanges) {
  const fs::path first = library_of(tiny_source());
  const ino_t inode = inode_of(first);
  EXPECT_EQ(inode_of(library_of("tiny.hip")), inode);
  EXPECT_NE(library_of("tiny.hip", "-O1"), first);
  folder.write("my header.h", "#define ANSWER 2\n");
  EXPECT_NE(library_of("tiny.hip"), first);
}

TEST_F(Building, SeesAHeaderThatOnlyDeviceCodeIncludes) {
  folder.write("device.h", "// one\n");
  folder.write("tiny.hip", "#ifdef __HIP_DEVICE_COMPILE__\n#include \"device.h\"\n#endif\n");
  const fs::path first = library_of("tiny.hip");
  folder.write("device.h", "// two\n");
  EXPECT_NE(library_of("tiny.hip"), first);
}

TEST(LeadingHeaders, EndWhereTheSourceCouldChangeTheirMeaning) {
  using toolchain::leading_headers;
  EXPECT_THAT(leading_headers("// a\n#include <hip/hip_fp8.h> /* b\n#include <c> */\r\n#include <cstdint>\nint x;"),
              ElementsAre("hip/hip_fp8.h", "cstdint"));
  for (const std::string first :
       {"#define NDEBUG\n", "#if 0\n", "// \\\n", "/* ", "#include \"a.h\"\n", "#include <a/b.inc>\n"})
    EXPECT_THAT(leading_headers(first + "#include <cassert>\n"), IsEmpty()) << first;
}

TEST_F(Building, PrecompiledHeadersFollowTheSourceTheFlagsAndTheirOwnText) {
  const auto precompiled = [&] {
    return std::ranges::count_if(fs::directory_iterator(folder / "cache/builds-1"),
                                 [](const fs::path& file) { return read_file(file).starts_with("CPCH"); });
  };
  if (!toolchain::find_hip_compiler().rocm.empty()) GTEST_SKIP() << "ROCm's headers are not precompiled";
  // This clang has one more folder of system headers.
  fs::create_directory(folder / "system");
  const fs::path header = folder.write("system/answer.h", "#pragma once\nconstexpr int answer = 1 + MORE;\n");
  const fs::path clang =
      folder.write("clang", "#!/bin/sh\nexec " + shell_quote(toolchain::find_hip_compiler().command[0]) + " -isystem " +
                                shell_quote(header.parent_path().string()) + " \"$@\"\n");
  fs::permissions(clang, fs::perms::owner_all);
  const auto builds = [&](const std::string& start, const std::string& flags, int answer) {
    // Only the first try, which has the precompiled headers, may succeed.
    folder.write("tiny.hip", start + "\n#ifdef MXV_HIP_ALL_STD_HEADERS\n#error\n#endif\nstatic_assert(answer == " +
                                 std::to_string(answer) + ");\n");
    const Words command{
        "/usr/bin/env",     "MXVERIFY_CLANG=" + clang.string(), install_root() / "bin/mxverify", "check", "tiny.hip",
        "--cflags=" + flags};
    return testing::run_program(command, folder.path()).out.find("no entry point") != std::string::npos;
  };
  EXPECT_TRUE(builds("#include <answer.h>", "-DMORE=0", 1));
  fs::last_write_time(header, fs::last_write_time(header) - std::chrono::hours(1));
  EXPECT_TRUE(builds("#include <answer.h>  // edited", "-DMORE=0", 1));
  EXPECT_EQ(precompiled(), 2);
  folder.write("system/answer.h", "#pragma once\nconstexpr int answer = 2 + MORE;\n");
  EXPECT_TRUE(builds("#include <answer.h>", "-DMORE=0", 2));
  EXPECT_TRUE(builds("#include <answer.h>", "-DMORE=1", 3));
  EXPECT_TRUE(builds("constexpr int answer = 4;", "-DMORE=1", 4));
  EXPECT_EQ(precompiled(), 8);
}

TEST_F(Building, TheHostFindsAStaticDeviceVariableInCodeOfAnySize) {
  for (const char* size : {"-DSIZE=1", "-DSIZE=100000"}) {
    const std::string file = host_code(
        "int value = 0; if (hipMemcpyFromSymbol(&value, table, 4) != hipSuccess || value != 7) return 2; return RIGHT;",
        "static __device__ int table[SIZE] = {7};");
    const Checked checked = check({file, "--shape", "1x16x64", "--values", "normal", std::string("--cflags=") + size});
    EXPECT_EQ(checked.status, 0) << checked.out;
  }
}

TEST_F(Building, AnErrorOnOneSideAloneIsShown) {
  for (const std::string test : {"#ifdef", "#ifndef"}) {
    const Checked checked =
        check({host_code("return RIGHT;", test + " __HIP_DEVICE_COMPILE__\n#error one side\n#endif\n")});
    EXPECT_EQ(checked.status, 3);
    EXPECT_THAT(checked.out, HasSubstr("error: one side"));
  }
}

TEST_F(Building, AClangThatLacksAToolIsNotBlamedOnTheKernel) {
  const fs::path clang = folder.write(
      "clang",
      "#!/bin/sh\necho 'clang++: error: unable to execute command: posix_spawn failed: No such file' >&2\nexit 1\n");
  fs::permissions(clang, fs::perms::owner_all);
  const auto result = testing::run_program(
      {"/usr/bin/env", "MXVERIFY_CLANG=" + clang.string(), install_root() / "bin/mxverify", "check", tiny_source()},
      folder.path());
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("clang-offload-bundler"));
  EXPECT_THAT(result.out, Not(HasSubstr("does not compile")));
}

TEST_F(Building, ReplacesADamagedEntry) {
  // Left alone, clang names a symbol by a hash of the scratch path, whose length varies.
  const std::string fixed_id = "-cuid=tiny";
  const fs::path library = library_of(tiny_source(), fixed_id);
  const auto size = fs::file_size(library);
  fs::resize_file(library, size / 2);
  EXPECT_EQ(fs::file_size(library_of("tiny.hip", fixed_id)), size);
}

TEST_F(Building, TwoRunsShareTheCache) {
  const Words arguments{"check", starter_with(), "--shape", "1x16x64"};
  auto other = std::async(std::launch::async, [&] { return testing::run_mxverify(arguments, folder.path()); });
  EXPECT_EQ(testing::run_mxverify(arguments, folder.path()).status, 0);
  EXPECT_EQ(other.get().status, 0);
  // The library and the two preludes, each with its list of inputs.
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "cache/builds-1"), {}), 6);
}

TEST_F(Building, TheUsersFlagsComeLastAndReachReplay) {
  fs::create_directory(folder / "my includes");
  folder.write("my includes/rows.h", "#define ROWS 1\n");
  const std::string file = host_code("return right(a, b_q, b_shuffle, scales, c, ROWS, n, k);",
                                     "#include <rows.h>\n#ifdef __OPTIMIZE__\n#error\n#endif\n");
  const Checked checked =
      check({file, "--cflags", "-O0 -I'my includes' -lamdhip64", "--shape", "2x16x64", "--values", "normal"});
  ASSERT_THAT(checked.kinds(), ElementsAre("unwritten-output")) << checked.out;
  EXPECT_EQ(testing::run_mxverify({"replay", checked.finding("unwritten-output").at("replay")}, "/").status, 1);
}

TEST_F(Building, AHipCallThatOurHeadersLackIsUnsupported) {
  const Checked checked = check({host_code("return hipFutureCall();")});
  EXPECT_EQ(checked.status, 3);
  EXPECT_THAT(checked.finding("unsupported").at("message").get<std::string>(), HasSubstr("hipFutureCall"));
}

TEST_F(Building, OddPathsWorkAndThePrintedCommandRuns) {
  const std::string name = "it's \"é\" $(x) #1 <b>&.hip";
  starter_with({"if (row < m)", "if (row < m - 1)"}, name);
  const Checked checked = check({name, "--shape", "2x16x64", "--values", "normal", "--out", "-saved 'here'"});
  EXPECT_EQ(checked.target().at("name"), name);
  const std::size_t start = checked.out.find("Replay: ") + 8;
  const std::string command = checked.out.substr(start, checked.out.find('\n', start) - start);
  const auto again = testing::run_program({"/bin/sh", "-c", command}, folder.path());
  EXPECT_EQ(again.status, 1) << command << again.err;
  EXPECT_THAT(again.out, HasSubstr("unwritten-output"));
}

}  // namespace
}  // namespace mxv::check
