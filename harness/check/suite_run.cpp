#include "check/suite_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/cannot_check.hpp"
#include "check/investigator.hpp"
#include "check/large_buffers.hpp"
#include "check/limits.hpp"
#include "diagnose/wording.hpp"
#include "fixtures/store.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

constexpr std::size_t kLongestHistory = 200;

std::vector<ValueClass> values_of(const CheckOptions& options) {
  if (!options.values.empty()) return options.values;
  if (options.suite == Suite::leaderboard) return {ValueClass::normal};
  return {fixtures::kDefaultValueClasses.begin(), fixtures::kDefaultValueClasses.end()};
}

/// Completes "fixtures were left out that ...". Empty if the kernel owes a right answer on this one.
std::string why_unsuitable(const fixtures::Recipe& recipe, const CheckOptions& options) {
  const Contract& contract = options.contract;
  if (recipe.convention != contract.convention)
    return "use the convention " + recipe.convention + " (see --convention)";
  if (recipe.scale_layout != contract.scale_layout)
    return "use the layout " + recipe.scale_layout + " (see --scale-layout)";
  if (recipe.weight_layout != contract.weight_layout) {
    return "use the layout " + recipe.weight_layout + " (see --weight-layout)";
  }
  if (recipe.shape.n % kAxisN.step != 0 || recipe.shape.k % kAxisK.step != 0) return "have a shape that is not legal";
  if (!options.values.empty() && std::ranges::count(options.values, recipe.values) == 0) return "hold other values";
  return {};
}

/// Gaussian cases come first, smallest first, so a fault is first met where it is plainest. The others then return to
/// small shapes, and meet whatever the large ones left behind. A submission meets the ten shapes before any other.
void put_in_order(std::vector<Case>& cases, bool is_submission) {
  std::ranges::stable_sort(cases, {}, [&](const Case& test) {
    return std::tuple(test.values != ValueClass::normal, is_submission && !is_leaderboard_shape(test.shape),
                      work_of(test.shape));
  });
}

}  // namespace

SuiteRun::SuiteRun(Session& session, const CheckOptions& options, TargetReport& report)
    : session_(session), options_(options), report_(report), tally_(report) {
  if (options.budget_seconds) deadline_ = deadline_in(*options.budget_seconds);
  report.ran_whole_suite = options.shard.count == 1;
  report.shapes_were_generated = options.suite != Suite::leaderboard && options.shapes.empty() &&
                                 options.table_shapes.empty() && options.fixtures.empty();
}

ShapeSpace& SuiteRun::space_of(Entry entry) {
  if (!spaces_.contains(entry)) spaces_.emplace(entry, shape_space_of(session_, entry));
  return spaces_.at(entry);
}

std::vector<Case> SuiteRun::plan(Entry entry, std::uint64_t seed) {
  const std::vector<ValueClass> values = values_of(options_);
  std::vector<Case> cases;
  if (report_.shapes_were_generated) {
    tell(fmt::format("finding the shapes that {} takes", symbol_of(entry)));
    cases = report_.is_submission ? plan_submission(options_.suite, values, seed)
                                  : plan_generated(space_of(entry), options_.suite, values, seed);
  } else if (options_.shapes.empty() && options_.table_shapes.empty()) {
    cases = plan_named(entry, fixtures::kLeaderboardShapes, values, seed);
  } else {
    cases = plan_named(entry, options_.shapes, values, seed);
    const auto table = (options_.values.empty() ? plan_table : plan_named)(entry, options_.table_shapes, values, seed);
    for (const Case& test : table) add_once(cases, test);
  }
  std::erase_if(cases, [&](const Case& test) { return !fits(options_.contract, test.shape); });
  return cases;
}

bool SuiteRun::takes_next() { return ++planned_ % options_.shard.count == options_.shard.index % options_.shard.count; }

bool SuiteRun::must_stop() const {
  if (options_.stop_at_first_error && tally_.has_error()) return true;
  return deadline_ && report_.cases > 0 && std::chrono::steady_clock::now() > *deadline_;
}

void SuiteRun::tell(const std::string& doing) const {
  if (options_.progress) options_.progress(fmt::format("{}: {}", report_.name, doing));
}

bool SuiteRun::needs_repeats(const Case& test, const Outcome& first) {
  // Some state shows only once a shape has several tiles or splits, so a few larger shapes are repeated too.
  const Shape shape = test.shape;
  const bool is_thorough = report_.shapes_were_generated && !report_.is_submission;
  const char* size = !is_thorough ? "" : shape.k > 1024 ? " long" : shape.m > 32 && shape.n > 32 ? " wide" : "";
  bool is_needed = false;
  std::vector<std::string> kernels = first.activity.kernels();
  // Where launches cannot be seen, any shape may reach another kernel.
  if (kernels.empty()) kernels.push_back(describe(test.shape));
  for (const std::string& kernel : kernels) is_needed |= repeated_kernels_.insert({test.entry, kernel + size}).second;
  return is_needed;
}

void SuiteRun::count_setbacks(const Case& test, const Outcome& outcome) {
  constexpr int kMostInARow = 6;
  constexpr std::size_t kMostShapes = 12;
  const Finding* hang = outcome.activity.find(FindingKind::hang);
  const bool needs_slow_restart = report_.is_submission && session_.history().empty();
  if (hang == nullptr && !needs_slow_restart) {
    if (outcome.status != Outcome::Status::declined) setbacks_in_a_row_[test.entry] = 0;
    return;
  }
  slow_shapes_.insert({test.entry, test.shape});
  // A user who names both the shapes and the time limit knows what the wait will be.
  if (!report_.shapes_were_generated && options_.run.timeout_seconds) return;
  const bool was_long = hang != nullptr && (hang->site == kTimeoutSite || !report_.shapes_were_generated);
  setbacks_in_a_row_[test.entry] += was_long ? 3 : needs_slow_restart ? 2 : 1;
  if (setbacks_in_a_row_[test.entry] < kMostInARow && slow_shapes_.size() < kMostShapes) return;
  abandoned_.insert(test.entry);
  report_.gaps.push_back(fmt::format("one call of {} after another did not finish, so its other cases were left out",
                                     symbol_of(test.entry)));
}

void SuiteRun::run_case(const Case& test) {
  if (abandoned_.contains(test.entry) || slow_shapes_.contains({test.entry, test.shape}) || tally_.was_declined(test))
    return;
  try {
    require_memory_for(test.shape);
  } catch (const CannotCheck& error) {
    add_once(report_.gaps, std::string(error.what()));
    return;
  }
  const std::vector<Case> history = session_.history();
  const Outcome first = session_.check(test);
  tally_.record(test, Property::agreement, first, history);
  count_setbacks(test, first);
  if (!session_.can_repeat() || first.status == Outcome::Status::unchecked || !needs_repeats(test, first)) return;
  for (const Property property : kAllProperties) {
    // The leaderboard never pairs new scales with old weights.
    const bool applies = property != Property::replaced_scales || options_.suite != Suite::leaderboard;
    if (property == Property::agreement || !applies || (options_.stop_at_first_error && tally_.has_error())) continue;
    const Outcome outcome = session_.check(test, property);
    tally_.record(test, property, outcome, history);
    if (!outcome.output_is_right) break;
  }
}

void SuiteRun::run_cases(const std::vector<Case>& cases) {
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (must_stop()) {
      if (deadline_ && report_.cases <= i) {
        report_.ran_whole_suite = false;
        report_.notes.push_back(
            fmt::format("the time ran out with {} not run", diagnose::counted(cases.size() - i, "case")));
      }
      return;
    }
    const Case& test = cases[i];
    tell(fmt::format("case {} of {}, {} {} {}{}", i + 1, cases.size(), symbol_of(test.entry), describe(test.shape),
                     name_of(test.values), tally_.has_error() ? " (errors found)" : ""));
    if (i + 1 < cases.size() && !tally_.was_declined(cases[i + 1])) session_.prepare(cases[i + 1]);
    run_case(test);
  }
}

void SuiteRun::run_large_buffers(Entry entry) {
  if (report_.is_submission || !options_.contract.has_default_layouts()) {
    add_once(report_.notes,
             std::string("buffers past 4 GiB were not tried: that needs a compiled target and the default layouts"));
    return;
  }
  for (const LargeBufferTest& test : large_buffer_tests(entry, options_.seed)) {
    if (!takes_next() || must_stop() || abandoned_.contains(entry)) continue;
    tell(fmt::format("{} with {} past 4 GiB", symbol_of(entry), test.buffer));
    const LargeBufferResult result = run_large_buffer_test(session_, test);
    if (result.test) tally_.record(*result.test, Property::agreement, result.outcome, {});
    report_.notes.push_back(result.note);
  }
}

void SuiteRun::run_rounds(const std::vector<Entry>& entries) {
  for (std::uint64_t round = 0; round == 0 || (deadline_ && !must_stop()); ++round) {
    std::vector<Case> cases = options_.plan;
    if (cases.empty()) {
      for (const Entry entry : entries)
        std::ranges::copy(plan(entry, options_.seed + round), std::back_inserter(cases));
      put_in_order(cases, report_.is_submission);
    }
    if (round == 0) report_.plan = cases;
    std::erase_if(cases, [&](const Case& /*test*/) { return !takes_next(); });
    const std::size_t cases_before = report_.cases;
    run_cases(cases);
    if (round == 0) report_.listing = session_.listing();
    if (round == 0 && options_.suite == Suite::deep && report_.shapes_were_generated) {
      for (const Entry entry : entries) run_large_buffers(entry);
    }
    if (report_.cases == cases_before) break;
    // A failure's replay may need all that its worker has seen.
    if (deadline_ && session_.history().size() > kLongestHistory) session_.restart();
  }
}

void SuiteRun::run_fixtures(const std::vector<Entry>& entries) {
  for (const fixtures::Entry& stored : fixtures::read_manifest(options_.fixtures)) {
    const Shape shape = stored.recipe.shape;
    if (!takes_next() || must_stop()) continue;
    if (const std::string reason = why_unsuitable(stored.recipe, options_); !reason.empty()) {
      add_once(report_.notes, "fixtures were left out that " + reason);
      continue;
    }
    tell(fmt::format("fixture {}, {}", stored.name, describe(shape)));
    const auto problem = std::make_shared<const fixtures::Problem>(fixtures::load_problem(stored));
    for (const Entry entry : entries) run_case(case_of(entry, problem));
  }
  report_.listing = session_.listing();
}

void SuiteRun::run(const std::vector<Entry>& entries) {
  report_.attempt([&] { options_.fixtures.empty() ? run_rounds(entries) : run_fixtures(entries); });
  for (const auto& [entry, space] : spaces_) report_.declined += space.declined();
  // What one shard declines, another may accept.
  if (options_.shard.count == 1 && report_.gaps.empty() && !must_stop()) {
    for (const Entry entry : entries) {
      if (!tally_.has_run(entry) && report_.declined > 0)
        report_.gaps.push_back(fmt::format("{} declined every shape", symbol_of(entry)));
    }
  }

  tally_.excuse_entries_that_never_launched();
  std::vector<Suspect> suspects = tally_.finish();
  if (options_.stop_at_first_error) {
    for (Suspect& suspect : suspects) report_.faults.push_back(std::move(suspect.fault));
    return;
  }
  tell("shrinking and diagnosing what was found");
  const bool shrinks = report_.shapes_were_generated || options_.shrink_named_shapes;
  Investigator investigator(session_, shrinks ? std::bind_front(&SuiteRun::space_of, this) : Investigator::SpaceOf());
  std::ranges::move(investigator.investigate(std::move(suspects)), std::back_inserter(report_.faults));
}

}  // namespace mxv::check
