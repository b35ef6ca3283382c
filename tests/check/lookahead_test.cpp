// Calls run side by side only while they are shown to leave nothing behind.

#include "check/lookahead.hpp"

#include "checking.hpp"

namespace mxv::check {
namespace {

constexpr std::size_t kCases = 24;

/// A place in which a kernel may keep one bit, with code that sets it and an expression that reads it.
struct Place {
  const char* name;
  const char* declarations;
  const char* set;
  const char* is_set;
};

const Place kPlaces[] = {
    {"AStatic", "static bool bit;", "bit = true;", "bit"},
    {"AThreadLocal", "static thread_local bool bit;", "bit = true;", "bit"},
    {"TheHeap", "static bool* volatile const bit = new bool();", "*bit = true;", "*bit"},
    {"TheEnvironment", "", R"(setenv("A_BIT", "1", 1);)", R"(getenv("A_BIT"))"},
    {"MemoryFromAConstructor",
     "static char* const bit = [] { char* p; (void)hipMalloc(&p, 1); (void)hipMemset(p, 0, 1); return p; }();"
     "static char fetch() { char value; (void)hipMemcpy(&value, bit, 1, hipMemcpyDeviceToHost); return value; }",
     "(void)hipMemset(bit, 1, 1);", "fetch()"},
    {"ADeviceVariable",
     "__device__ int bit; __global__ void set() { bit = 1; } __global__ void get(int* to) { *to = bit; }"
     "static int fetch(void* c) { int value; get<<<1, 1>>>((int*)c);"
     "  (void)hipMemcpy(&value, c, 4, hipMemcpyDeviceToHost); return value; }",
     "set<<<1, 1>>>();", "fetch(c)"}};

class SideBySide : public Checking {
 protected:
  /// M counts up from 1.
  static std::vector<Case> cases_for(Session& session) {
    std::vector<Case> cases;
    for (std::size_t m = 1; m <= kCases; ++m) cases.push_back({session.entry("mxv_gemm"), {m, 16, 64}, "normal"});
    return cases;
  }

  Session session_for(const std::string& file) const { return Session(prepare_target(folder / file), {.threads = 4}); }

  /// How many of the cases had their call made ahead.
  std::size_t calls_ahead(const std::string& file) const {
    Session session = session_for(file);
    const std::vector<Case> cases = cases_for(session);
    Lookahead lookahead(session, cases);
    std::size_t count = 0;
    for (const Case& test : cases) {
      const HeadStart head_start = lookahead.take_next();
      count += head_start.outcome.has_value();
      EXPECT_EQ(session.first_call(test, head_start.expected).status, Outcome::Status::passed);
    }
    return count;
  }

  Checked check_on(const char* threads, Words arguments) const {
    arguments.insert(arguments.end(), {"--threads", threads});
    Checked checked = check(arguments);
    checked.report.at("targets").at(0).erase("seconds");
    return checked;
  }

  static Words with_shapes(const std::string& file) {
    Words arguments{file, "--values", "normal"};
    for (std::size_t m = 1; m <= kCases; ++m)
      arguments.insert(arguments.end(), {"--shape", std::to_string(m) + "x16x64"});
    return arguments;
  }
};

TEST_F(SideBySide, AWorkspaceThatIsFreedAllowsIt) {
  EXPECT_GT(calls_ahead(host_code("void* space; (void)hipMalloc(&space, 64); RIGHT; return hipFree(space);")), 0);
}

TEST_F(SideBySide, AWorkspaceThatIsKeptForbidsIt) {
  EXPECT_EQ(calls_ahead(host_code("void* space; (void)hipMalloc(&space, 64); return RIGHT;")), 0);
}

TEST_F(SideBySide, ACallThatPrintsKeepsItsTurn) {
  EXPECT_EQ(calls_ahead(host_code(R"(puts("hello"); return RIGHT;)")), 0);
}

TEST_F(SideBySide, ALargeWorkspaceIsNotRefused) {
  const std::string file = host_code(
      "void* space = nullptr; if (m == 9 && hipMalloc(&space, 300 << 20) != hipSuccess) return hipGetLastError(), 2;"
      "RIGHT; return hipFree(space);");
  EXPECT_EQ(check_on("4", with_shapes(file)).status, 0);
}

// The sanitized call that excuses the output needs more memory than the unsanitized one.
TEST_F(SideBySide, ALargeWorkspaceLeavesAnUnspecifiedOutputExcused) {
  Words arguments = with_shapes(host_code(
      "unsigned* space; (void)hipMalloc(&space, m == 9 ? 245 << 20 : 256); RIGHT;"
      "if (m == 9) spoil<<<1, 1>>>((char*)c); return hipFree(space);",
      "using Two = float __attribute__((ext_vector_type(2)));"
      "__global__ void spoil(char* c) { for (int i = 0; i < 500000; ++i) asm volatile(\"s_nop 0\");"
      "  c[0] = c[1] = __builtin_amdgcn_cvt_scalef32_sr_pk_fp4_f32(0, Two{1.2f, 2.4f}, threadIdx.x, 1, 0); }"));
  arguments.emplace_back("--no-sanitize");
  const Checked checked = check_on("4", arguments);
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_THAT(checked.kinds("warning"), ElementsAre("unspecified"));
}

TEST_F(SideBySide, TheReportOfARightKernelIsThatOfOneThread) {
  const Checked one = check_on("1", {"splitk"});
  EXPECT_EQ(one.status, 0);
  EXPECT_EQ(check_on("5", {"splitk"}).report, one.report);
}

TEST_F(SideBySide, TheReportOfAWrongKernelIsThatOfOneThread) {
  const std::string file = starter_with({"if (row < m) c[", "if (row < m && (m < 40 || row != 33)) c["});
  const Checked one = check_on("1", {file});
  EXPECT_THAT(one.kinds(), ElementsAre("unwritten-output"));
  std::filesystem::remove_all(folder / "mxverify-failures");
  EXPECT_EQ(check_on("5", {file}).report, one.report);
}

TEST_F(SideBySide, InstructionsThatOnlyAnotherWorkerReachesCount) {
  const std::string file = host_code("rare<<<1, 1>>>((int*)c, m); return RIGHT;",
                                     "__global__ void rare(int* c, int m) { if (m == 17) atomicAdd(c, 0); }");
  const std::string line = "rare: ";
  const auto coverage_on = [&](const char* threads) {
    const std::string out = check_on(threads, with_shapes(file)).out;
    return out.substr(out.find(line), out.find('\n', out.find(line)) - out.find(line));
  };
  EXPECT_THAT(coverage_on("1"), Not(HasSubstr("never reached")));
  EXPECT_EQ(coverage_on("4"), coverage_on("1"));
}

TEST_F(SideBySide, OverloadsOfAKernelAreToldApart) {
  const std::string file = host_code("if (m == 17) pick<<<1, 1>>>(1.0f); else pick<<<1, 1>>>(1); return RIGHT;",
                                     "__global__ void pick(int) {} __global__ void pick(float) {}");
  const Checked one = check_on("1", with_shapes(file));
  EXPECT_EQ(one.target().at("coverage").size(), 3);
  EXPECT_EQ(check_on("4", with_shapes(file)).report, one.report);
}

TEST_F(SideBySide, ALibraryWithAReadOnlyDynamicSectionLoads) {
  EXPECT_EQ(check({starter_with(), "--cflags=-Wl,-z,rodynamic", "--shape", "1x16x64"}).status, 0);
}

class KeptState : public SideBySide, public ::testing::WithParamInterface<Place> {
 protected:
  /// One call in the middle of the suite spoils a later one.
  std::string kernel() const {
    const Place& place = GetParam();
    return host_code(std::string("const bool was_set = ") + place.is_set + "; RIGHT;" +
                         "if (m == 13 && was_set) (void)hipMemset(c, 0, 8);" + "if (m == 12) {" + place.set +
                         "} return 0;",
                     place.declarations);
  }
};

TEST_P(KeptState, IsSeen) {
  Session session = session_for(kernel());
  EXPECT_EQ(session.check(cases_for(session)[11]).status, Outcome::Status::passed);
  EXPECT_FALSE(session.has_left_nothing());
}

TEST_P(KeptState, StillReachesTheNextCall) {
  const Checked checked = check_on("4", with_shapes(kernel()));
  EXPECT_THAT(checked.kinds(), ElementsAre("stale-state")) << checked.out;
  EXPECT_THAT(checked.out, HasSubstr("not after a call on 12x16x64"));
}

INSTANTIATE_TEST_SUITE_P(In, KeptState, ::testing::ValuesIn(kPlaces), [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace mxv::check
