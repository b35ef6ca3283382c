// Every property, on every variant. RC_PARAMS sets the seed and the count, and MXVERIFY_DEVICE the device.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/Configuration.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>

#include "check/session.hpp"
#include "variant_types.inc"

namespace mxv::fixtures {

// rapidcheck prints a counterexample with these.
std::ostream& operator<<(std::ostream& out, Shape shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, ValueClass values) { return out << name_of(values); }

}  // namespace mxv::fixtures

namespace {

using mxv::check::Entry;
using mxv::check::Property;
using mxv::check::Session;
using mxv::fixtures::Problem;
using mxv::fixtures::Shape;
using mxv::fixtures::ValueClass;
using mxv::operations::Array;
using mxv::reference::Bf16;
using mxv::reference::Matrix;

constexpr std::string_view kSplitEntry = "mxv_gemm_splits";

/// Uniform whatever rapidcheck's size is, so that a few cases reach large shapes too.
template <class Integer>
rc::Gen<Integer> between(Integer low, Integer high) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Integer>(low, high + 1));
}

/// A multiple of `unit`: small, or at a tile's edge, or one unit to either side of it.
rc::Gen<std::size_t> dimension(std::size_t unit, std::size_t tile, std::size_t most_tiles) {
  const auto near_edge =
      rc::gen::apply([=](std::size_t tiles, std::size_t side) { return tiles * tile + side * unit - unit; },
                     between<std::size_t>(1, most_tiles), between<std::size_t>(0, 2));
  const auto small =
      rc::gen::map(between<std::size_t>(1, 2 * tile / unit), [=](std::size_t count) { return count * unit; });
  return rc::gen::shrink(rc::gen::oneOf(small, near_edge), [=](std::size_t size) {
    return rc::seq::map(rc::shrink::towards<std::size_t>(size / unit, 1),
                        [=](std::size_t count) { return count * unit; });
  });
}

rc::Gen<Shape> shapes(std::size_t most_k_tiles = 5) {
  return rc::gen::apply([](std::size_t m, std::size_t n, std::size_t k) { return Shape{m, n, k}; }, dimension(1, 16, 4),
                        dimension(16, 64, 4), dimension(64, 256, most_k_tiles));
}

rc::Gen<ValueClass> default_values() { return rc::gen::elementOf(mxv::fixtures::kDefaultValueClasses); }

/// These stay far from both ends of the exponent range.
rc::Gen<ValueClass> moderate_values() {
  using enum ValueClass;
  return rc::gen::element(normal, ties, threshold, zeros, outliers, one_hot);
}

mxv::check::Case any_case(const Entry& entry, const rc::Gen<Shape>& shape, const rc::Gen<ValueClass>& values) {
  return {entry, sizes_for(entry.operation(), *shape.as("shape")), std::string(name_of(*values.as("values"))),
          *between<uint64_t>(0, 1 << 30).as("seed")};
}

Problem any_problem(const rc::Gen<Shape>& shape, const rc::Gen<ValueClass>& values) {
  return mxv::fixtures::generate({*shape.as("shape"), *values.as("values"), *between<uint64_t>(0, 1 << 30).as("seed")});
}

/// Warnings count too: the variants are meant to give none.
void require_no_findings(const mxv::Activity& activity) {
  std::string text;
  for (const auto& finding : activity.findings)
    text += std::string(name_of(finding.kind)) + ": " + finding.message + "\n";
  if (!text.empty()) RC_FAIL(text);
}

/// As floats, so that the two zeros are equal and a NaN equals nothing.
Matrix<float> product(Session& session, const Problem& problem, std::optional<int> splits = {}) {
  Entry entry = session.entries().front();
  if (splits && session.target().function == kSplitEntry) {
    Entry::Fields fields = *entry.operator->();
    fields.parameters.back() = std::to_string(*splits);
    entry = Entry(std::move(fields));
  }
  mxv::check::Inputs inputs{{problem.recipe.shape},
                            {{"a", Array::of(mxv::io::DType::bf16, problem.a)},
                             {"a_q", Array::of(problem.a_q.data)},
                             {"a_scale", Array::of(problem.a_q.scale)},
                             {"b_q", Array::of(problem.b_q.data)},
                             {"b_scale", Array::of(problem.b_q.scale)}}};
  const mxv::check::CallResult result = session.run(entry, std::move(inputs));
  require_no_findings(result.activity);
  RC_ASSERT(result.status == mxv::check::protocol::Status::finished);
  const auto c = result.outputs.front().plain.matrix<Bf16>();
  Matrix<float> values(c.rows(), c.cols());
  std::ranges::transform(c.flat(), values.data(), [](Bf16 value) { return to_float(value); });
  return values;
}

void require_equal(float actual, float expected, std::size_t row, std::size_t column) {
  if (actual == expected) return;
  RC_FAIL(
      (::testing::Message() << "C[" << row << ", " << column << "] is " << actual << ", not " << expected).GetString());
}

class VariantFixture : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    // A later setting wins, so this is only a default.
    const char* chosen = std::getenv("RC_PARAMS");
    setenv("RC_PARAMS", ("max_success=16 " + std::string(chosen == nullptr ? "" : chosen)).c_str(), 1);
  }

  void start(const std::string& variant) {
    const auto device = mxv::check::device_for(variant, {});
    if (device == mxv::worker::DeviceKind::emulator && MXV_HAS_EMULATOR == 0) {
      GTEST_SKIP() << "this build has no emulator: set MXVERIFY_DEVICE to hip or cuda";
    }
    const auto present = mxv::check::built_in_variants(device);
    if (device == mxv::worker::DeviceKind::cuda && !present.empty() && std::ranges::count(present, variant) == 0) {
      GTEST_SKIP() << variant << " has no CUDA version";
    }
    session.emplace(mxv::check::prepare_target(variant));
  }

  static void for_all(const std::function<void()>& property) {
    if (rc::check(property)) return;
    const auto& settings = rc::detail::configuration().testParams;
    const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
    FAIL() << "To repeat: MXVERIFY_DEVICE=" << name_of(mxv::check::device_for("fused", {}))
           << " RC_PARAMS='seed=" << settings.seed << " max_success=" << settings.maxSuccess << "' "
           << program_invocation_name << " --gtest_filter=" << test->test_suite_name() << "." << test->name();
  }

  /// One of the checker's own properties, on each entry point of the variant.
  void holds(Property property) {
    const std::vector<Entry> entries = session->entries();
    ASSERT_FALSE(entries.empty());
    for (const Entry& entry : entries) {
      SCOPED_TRACE(entry->symbol);
      for_all([&] {
        const mxv::check::Outcome outcome = session->check(any_case(entry, shapes(), default_values()), property);
        require_no_findings(outcome.activity);
        if (outcome.status != mxv::check::Outcome::Status::passed) RC_FAIL("it did not pass. " + outcome.reason);
      });
    }
  }

  void scaling_a_scales_c() {
    for_all([&] {
      const Problem problem = any_problem(shapes(), moderate_values());
      const int power = *between(-30, 30).as("power");
      Matrix<Bf16> a = problem.a;
      for (Bf16& value : a.flat()) value = mxv::reference::to_bf16(std::ldexp(to_float(value), power));
      const Matrix<float> plain = product(*session, problem);
      const Matrix<float> scaled = product(*session, make_problem(problem.recipe, std::move(a), problem.b_q));
      for (std::size_t row = 0; row < plain.rows(); ++row) {
        for (std::size_t column = 0; column < plain.cols(); ++column) {
          require_equal(scaled(row, column), std::ldexp(plain(row, column), power), row, column);
        }
      }
    });
  }

  void permuting_a_permutes_c() {
    for_all([&] {
      const Problem problem = any_problem(shapes(), default_values());
      std::vector<std::size_t> source(problem.a.rows());
      std::iota(source.begin(), source.end(), 0);
      std::ranges::shuffle(source, std::mt19937_64(problem.recipe.seed));
      Matrix<Bf16> a = problem.a;
      for (std::size_t row = 0; row < a.rows(); ++row)
        std::ranges::copy(problem.a.row(source[row]), a.row(row).begin());
      const Matrix<float> plain = product(*session, problem);
      const Matrix<float> permuted = product(*session, make_problem(problem.recipe, std::move(a), problem.b_q));
      for (std::size_t row = 0; row < plain.rows(); ++row) {
        for (std::size_t column = 0; column < plain.cols(); ++column) {
          require_equal(permuted(row, column), plain(source[row], column), row, column);
        }
      }
    });
  }

  /// All agree with one, so with each other. The model supplies no value here: it only says which sums are exact.
  void agrees_with(const std::string& other_variant) {
    Session other(mxv::check::prepare_target(other_variant));
    const std::string library = session->target().program.command.back();
    Session splitting(
        mxv::check::prepare_target(library + "::" + std::string(kSplitEntry),
                                   {.device = session->target().device,
                                    .arguments = {"a", "b_q", "b_shuffle", "b_scale_sh", "c", "m", "n", "k", "1"}}));
    for_all([&] {
      const Problem problem = any_problem(shapes(10), moderate_values());
      const int splits = *rc::gen::weightedOneOf<int>({{7, between(1, 11)}, {1, between(12, 1 << 30)}}).as("splits");
      const auto demand = expected_product(problem).demand;
      RC_PRE(std::ranges::count(demand.flat(), mxv::reference::Demand::exact) > 0);
      const Matrix<float> ours = product(splitting, problem, splits);
      const Matrix<float> theirs = product(other, problem);
      for (std::size_t row = 0; row < ours.rows(); ++row) {
        for (std::size_t column = 0; column < ours.cols(); ++column) {
          if (demand(row, column) != mxv::reference::Demand::exact) continue;
          require_equal(ours(row, column), theirs(row, column), row, column);
        }
      }
    });
  }

  std::optional<Session> session;
};

template <class Type>
class Variant : public VariantFixture {
  void SetUp() override { start(Type::kName); }
};

TYPED_TEST_SUITE(Variant, VariantTypes);

TYPED_TEST(Variant, AgreesWithTheModel) { this->holds(Property::agreement); }
TYPED_TEST(Variant, IgnoresScalePadding) { this->holds(Property::padding); }
TYPED_TEST(Variant, IgnoresWhatTheOutputHeld) { this->holds(Property::poison); }
TYPED_TEST(Variant, IgnoresTheOrderOfWorkgroups) { this->holds(Property::order); }
TYPED_TEST(Variant, SeesNewDataAtOldAddresses) { this->holds(Property::stale_state); }
TYPED_TEST(Variant, SeesReplacedBuffers) { this->holds(Property::replaced_scales); }
TYPED_TEST(Variant, ScalingAByAPowerOfTwoScalesC) { this->scaling_a_scales_c(); }
TYPED_TEST(Variant, PermutingRowsOfAPermutesC) { this->permuting_a_permutes_c(); }

TYPED_TEST(Variant, AgreesWithTheOthersAtAnySplitCount) {
  this->agrees_with(std::string_view(TypeParam::kName) == "fused" ? "blocked" : "fused");
}

}  // namespace
