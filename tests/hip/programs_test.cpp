// Code that is compiled or linked while the test runs: hipRTC, printf, and libraries that were built for ROCm.

#include <dlfcn.h>
#include <hip/hiprtc.h>

#include "hip/device_ints.hpp"

namespace mxv::testing {
namespace {

using namespace ::testing;
using HipPrograms = HipTest;

TEST_F(HipPrograms, HiprtcCompilesTemplatesHeadersAndOwnIntegerTypes) {
  const char* source = R"(
    #include "sub/factor.h"
    typedef unsigned long long uint64_t;
    template <int kAddend> __global__ void scale(int* x) { *x = uint64_t(*x * FACTOR + kAddend + OFFSET); })";
  const char* header = "#define FACTOR 3";
  const char* header_name = "sub/factor.h";
  const char* options[] = {"--offload-arch=gfx950:xnack-", "-DOFFSET=100"};
  hiprtcProgram program = nullptr;
  ASSERT_EQ(hiprtcCreateProgram(&program, source, "scale.hip", 1, &header, &header_name), HIPRTC_SUCCESS);
  ASSERT_EQ(hiprtcAddNameExpression(program, "scale<2>"), HIPRTC_SUCCESS);
  ASSERT_EQ(hiprtcCompileProgram(program, 2, options), HIPRTC_SUCCESS) << PrintToString(take_findings());
  std::size_t size = 0;
  const char* symbol = nullptr;
  ASSERT_EQ(hiprtcGetCodeSize(program, &size), HIPRTC_SUCCESS);
  std::string code(size, '\0');
  ASSERT_EQ(hiprtcGetCode(program, code.data()), HIPRTC_SUCCESS);
  ASSERT_EQ(hiprtcGetLoweredName(program, "scale<2>", &symbol), HIPRTC_SUCCESS);

  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  const DeviceInts number({5});
  int* pointer = number.data();
  void* arguments[] = {static_cast<void*>(&pointer)};
  EXPECT_HIP(hipModuleLoadData(&module, code.data()));
  EXPECT_HIP(hipModuleGetFunction(&function, module, symbol));
  EXPECT_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_THAT(number.read(), ElementsAre(117));
  EXPECT_EQ(hiprtcDestroyProgram(&program), HIPRTC_SUCCESS);
}

TEST_F(HipPrograms, AFailedHiprtcCompileIsReportedEvenIfTheProgramIgnoresIt) {
  hiprtcProgram program = nullptr;
  ASSERT_EQ(hiprtcCreateProgram(&program, "int x = missing;", "broken.hip", 0, nullptr, nullptr), HIPRTC_SUCCESS);
  EXPECT_EQ(hiprtcCompileProgram(program, 0, nullptr), HIPRTC_ERROR_COMPILATION);
  EXPECT_THAT(take_findings(), ElementsAre(AllOf(StartsWith("warning build-failed"), HasSubstr("'missing'"))));
  EXPECT_EQ(hiprtcDestroyProgram(&program), HIPRTC_SUCCESS);
}

TEST_F(HipPrograms, KernelsPrintAssertAndShareManagedVariables) {
  const TempDir folder;
  const HipLibrary library(folder.write("print.hip", R"(
    #include <hip/hip_runtime.h>
    __managed__ int shared = 3;
    __global__ void print(int limit) {
      printf("%d %05.1f %s %llx %c %*u%% %d\n", -shared++, 2.5f, "text", 1ull << 40, 'c', 3, 7u);
      assert(shared < limit);
    }
    extern "C" int run(int limit) { print<<<1, 1>>>(limit); hipDeviceSynchronize(); return shared; })"),
                           {"-Wno-format"});
  const auto run = library.function<int(int)>("run");
  internal::CaptureStdout();
  const int shared = run(10);
  EXPECT_EQ(internal::GetCapturedStdout(), "-3 002.5 text 10000000000 c   7%(printf: too few arguments)  %d\n");
  EXPECT_EQ(shared, 4);
  EXPECT_THAT(take_findings(), IsEmpty());
  run(0);
  EXPECT_THAT(take_findings(), Contains(HasSubstr("print.hip:6: device assertion `shared < limit' failed")));
}

TEST_F(HipPrograms, ALibraryLinkedAgainstAnyRocmBindsHere) {
  const TempDir folder;
  const auto versions = folder.write("versions", "hip_4.2 { global: hip*; };");
  const auto rocm = folder.write("rocm.c", "int hipGetDeviceCount(int* count) { return *count = -1; }");
  const auto user = folder.write("user.c", R"(
    int hipGetDeviceCount(int*);
    int devices(void) { int count = 0; hipGetDeviceCount(&count); return count; })");
  const auto link = [](std::vector<std::string> command) {
    command.insert(command.begin(), {MXV_CLANG, "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-x", "c"});
    const ProgramResult result = run_program(command);
    EXPECT_EQ(result.status, 0) << result.err;
  };
  for (const std::string name : {"libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.6", "libamdhip64.so.7"}) {
    const auto library = folder / ("user-of-" + name);
    link({rocm, "-Wl,--version-script=" + versions.string(), "-Wl,-soname," + name, "-o", folder / name});
    link({user, "-x", "none", folder / name, "-Wl,-rpath," + folder.path().string(), "-o", library});
    void* handle = dlopen(library.c_str(), RTLD_NOW);
    ASSERT_NE(handle, nullptr) << dlerror();
    EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(handle, "devices"))(), 1) << name;
    EXPECT_EQ(dlsym(dlopen(name.c_str(), RTLD_NOW), "hipFree"), reinterpret_cast<void*>(&hipFree)) << name;
  }
}

}  // namespace
}  // namespace mxv::testing
