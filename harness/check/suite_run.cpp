#include "check/suite_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/large_buffers.hpp"
#include "check/limits.hpp"
#include "check/shrinker.hpp"
#include "diagnose/wording.hpp"
#include "operations/stored/store.hpp"
#include "support/add_once.hpp"
#include "support/cannot_check.hpp"
#include "support/error.hpp"

namespace mxv::check {
namespace {

constexpr std::size_t kLongestHistory = 200;

/// Completes "fixtures were left out that ...". Empty if the kernel owes a right answer on this one.
std::string why_unsuitable(const operations::StoredCase& stored, const Entry& entry, const CheckOptions& options) {
  const operations::Operation& operation = entry.operation();
  for (const auto& [member, flag] : {std::pair(&Contract::convention, "convention"),
                                     {&Contract::scale_layout, "scale-layout"},
                                     {&Contract::weight_layout, "weight-layout"},
                                     {&Contract::a_format, "a-format"},
                                     {&Contract::b_format, "b-format"}}) {
    const std::string& theirs = stored.operation->contract.*member;
    if (theirs != operation.contract.*member) return fmt::format("use {} (see --{})", theirs, flag);
  }
  for (const operations::Operand& operand : operation.operands) {
    const bool is_there =
        stored.operation->operand(operand.name) != nullptr || stored.operation->operand(operand.stored_as) != nullptr;
    if (!is_there && operand.role != operations::Role::output && operand.laid_out_from.empty())
      return "have no " + operand.name;
  }
  if (!entry.misfit_of(sizes_for(operation, stored.recipe.sizes)).empty()) return "have a shape that is not legal";
  if (!options.values.empty() && std::ranges::count(values_for(operation, options.values), stored.recipe.values) == 0)
    return "hold other values";
  return {};
}

/// Plain cases come first, smallest first, so a fault is first met where it is easiest to see. The others then return
/// to small shapes, and meet whatever the large ones left behind. A plan of a policy's own starts with the sizes it
/// lists.
void put_in_order(std::vector<Case>& cases) {
  std::ranges::stable_sort(cases, {}, [&](const Case& test) {
    const Terms& terms = test.entry->terms;
    return std::tuple(!test.is_plain(), terms.plan && std::ranges::count(terms.listed, test.shape) == 0, test.work());
  });
}

}  // namespace

SuiteRun::SuiteRun(Session& session, const CheckOptions& options, TargetReport& report)
    : session_(session), options_(options), report_(report), merger_(report) {
  if (options.budget_seconds) deadline_ = deadline_in(*options.budget_seconds);
  report.ran_whole_suite = options.shard.count == 1;
  report.shapes_were_generated = options.suite != Suite::listed && options.shapes.empty() &&
                                 options.table_shapes.empty() && options.fixtures.empty();
}

ShapeSpace& SuiteRun::space_of(const Entry& entry) {
  if (!spaces_.contains(entry)) spaces_.emplace(entry, shape_space_of(session_, entry));
  return spaces_.at(entry);
}

std::vector<Case> SuiteRun::plan(const Entry& entry, std::uint64_t seed) {
  constexpr double kBytesPerOutput = 12;  // Its bounds and its state.
  const operations::Operation& operation = entry.operation();
  Names values = values_for(operation, options_.values);
  if (options_.suite == Suite::listed && options_.values.empty()) values.resize(1);
  std::vector<Sizes> named;
  for (const Sizes& shape : options_.shapes) {
    const Sizes& own = named.emplace_back(named_sizes(operation, shape));
    if (const std::string misfit = entry.misfit_of(own); !misfit.empty())
      throw InputError(fmt::format("shape {}: {}", to_string(own), misfit));
  }
  std::vector<Case> cases;
  if (report_.shapes_were_generated) {
    tell(fmt::format("finding the shapes that {} takes", entry->symbol));
    cases = entry->terms.plan ? entry->terms.plan(entry, options_.suite, values, seed)
                              : plan_generated(space_of(entry), options_.suite, values, seed);
  } else if (named.empty() && options_.table_shapes.empty()) {
    cases = plan_named(entry, entry->terms.listed, values, seed);
  } else {
    cases = plan_named(entry, named, values, seed);
    const auto table = (options_.values.empty() ? plan_table : plan_named)(entry, options_.table_shapes, values, seed);
    for (const Case& test : table) add_once(cases, test);
  }
  std::erase_if(cases, [&](const Case& test) {
    const std::string misfit = entry.misfit_of(test.shape);
    if (!misfit.empty() && !options_.table_shapes.empty())
      add_once(report_.unchecked_reasons, fmt::format("shape {}: {}", to_string(test.shape), misfit));
    if (misfit.empty()) require_memory_for(operation, test.shape, kBytesPerOutput);
    return !misfit.empty();
  });
  return cases;
}

bool SuiteRun::takes_next() { return ++planned_ % options_.shard.count == options_.shard.index % options_.shard.count; }

bool SuiteRun::must_stop() const {
  if (options_.stop_at_first_error && merger_.has_error()) return true;
  return deadline_ && report_.cases > 0 && std::chrono::steady_clock::now() > *deadline_;
}

void SuiteRun::tell(const std::string& doing) const {
  if (options_.progress) options_.progress(fmt::format("{}: {}", report_.name, doing));
}

Names SuiteRun::unrepeated(const Case& test, const Outcome& first) const {
  // Some state shows only once a shape has several tiles or splits, so a few larger shapes are repeated too.
  const Sizes& shape = test.shape;
  const bool is_thorough = report_.shapes_were_generated && !test.entry->terms.plan;
  const auto exceeds = [&](std::size_t limit) {
    return std::ranges::count_if(shape, [&](const auto& size) { return size.second > limit; });
  };
  const char* size = !is_thorough                            ? ""
                     : std::prev(shape.end())->second > 1024 ? " long"
                     : exceeds(32) >= 3                      ? " wide"
                                                             : "";
  std::vector<std::string> kernels = first.activity.kernels();
  // Where launches cannot be seen, any shape may reach another kernel.
  if (kernels.empty()) kernels.push_back(to_string(test.shape));
  for (std::string& kernel : kernels) kernel += size;
  std::erase_if(kernels, [&](const std::string& kernel) { return repeated_kernels_.contains({test.entry, kernel}); });
  return kernels;
}

void SuiteRun::count_setbacks(const Case& test, const Outcome& outcome) {
  constexpr int kMostInARow = 6;
  constexpr std::size_t kMostShapes = 12;
  const Finding* hang = outcome.activity.find(FindingKind::hang);
  const bool needs_slow_restart =
      session_.target().is_python && session_.history().empty() && outcome.status != Outcome::Status::declined;
  if (hang == nullptr && !needs_slow_restart) {
    if (outcome.status != Outcome::Status::declined) setbacks_in_a_row_[test.entry] = 0;
    return;
  }
  slow_shapes_.insert({test.entry, test.shape});
  // A user who names both the shapes and the time limit knows what the wait will be.
  if (!report_.shapes_were_generated && options_.run.timeout_seconds) return;
  const bool was_long = hang != nullptr && (outcome.timed_out || !report_.shapes_were_generated);
  setbacks_in_a_row_[test.entry] += was_long ? 3 : needs_slow_restart ? 2 : 1;
  if (setbacks_in_a_row_[test.entry] < kMostInARow && slow_shapes_.size() < kMostShapes) return;
  abandoned_.insert(test.entry);
  report_.unchecked_reasons.push_back(
      fmt::format("one call of {} after another did not finish, so its other cases were left out", test.entry->symbol));
}

void SuiteRun::run_case(const Case& test, HeadStart head_start) {
  if (abandoned_.contains(test.entry) || slow_shapes_.contains({test.entry, test.shape}) || merger_.was_declined(test))
    return;
  const std::vector<Case> history = session_.history();
  // Repeat calls need the first one's buffers.
  const std::optional<Outcome>& early = head_start.outcome;
  const bool stands =
      early && (!early->output_is_right || unrepeated(test, *early).empty()) && session_.adopt(test, *early);
  const Outcome first = stands ? *early : session_.first_call(test, std::move(head_start.expected));
  merger_.record(test, Property::agreement, first, history);
  count_setbacks(test, first);
  if (!session_.can_repeat() || first.status == Outcome::Status::unchecked) return;
  const Names kernels = unrepeated(test, first);
  if (kernels.empty()) return;
  for (const std::string& kernel : kernels) repeated_kernels_.insert({test.entry, kernel});
  for (const Property property : kAllProperties) {
    const bool applies = property == Property::order
                             ? report_.device == DeviceKind::emulator
                             : property != Property::replaced_scales || options_.suite != Suite::listed;
    if (property == Property::agreement || !applies || (options_.stop_at_first_error && merger_.has_error())) continue;
    const Outcome outcome = session_.check(test, property);
    merger_.record(test, property, outcome, history);
    if (!outcome.output_is_right) break;
  }
}

void SuiteRun::run_cases(const std::vector<Case>& cases) {
  Lookahead lookahead(session_, cases);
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
    tell(fmt::format("case {} of {}, {} {} {}{}", i + 1, cases.size(), test.entry->symbol, to_string(test.shape),
                     test.values, merger_.has_error() ? " (errors found)" : ""));
    run_case(test, lookahead.take_next());
  }
}

void SuiteRun::run_large_buffers(const Entry& entry) {
  if (session_.target().is_python || !entry.operation().contract.has_default_layouts()) {
    add_once(report_.notes,
             std::string("buffers past 4 GiB were not tried: that needs a compiled target and the default layouts"));
    return;
  }
  for (const LargeBufferTest& test : large_buffer_tests(entry, options_.seed)) {
    if (!takes_next() || must_stop() || abandoned_.contains(entry)) continue;
    tell(fmt::format("{} with {} past 4 GiB", entry->symbol, test.buffer));
    const LargeBufferResult result = run_large_buffer_test(session_, test);
    if (result.test) merger_.record(*result.test, Property::agreement, result.outcome, {});
    report_.notes.push_back(result.note);
  }
}

void SuiteRun::run_rounds(const std::vector<Entry>& entries) {
  for (std::uint64_t round = 0; round == 0 || (deadline_ && !must_stop()); ++round) {
    std::vector<Case> cases = options_.plan;
    if (cases.empty()) {
      for (const Entry& entry : entries)
        std::ranges::copy(plan(entry, options_.seed + round), std::back_inserter(cases));
      put_in_order(cases);
    }
    if (round == 0) report_.plan = cases;
    std::erase_if(cases, [&](const Case& /*test*/) { return !takes_next(); });
    const std::size_t cases_before = report_.cases;
    run_cases(cases);
    if (round == 0) report_.listing = session_.listing(options_.lists_in_full);
    if (round == 0 && options_.suite == Suite::deep && report_.shapes_were_generated) {
      for (const Entry& entry : entries) run_large_buffers(entry);
    }
    if (report_.cases == cases_before) break;
    // A failure's replay may need all that its worker has seen.
    if (deadline_ && session_.history().size() > kLongestHistory) session_.restart();
  }
}

void SuiteRun::run_fixtures(const std::vector<Entry>& entries) {
  for (const operations::StoredCase& stored : operations::read_manifest(options_.fixtures)) {
    if (!takes_next() || must_stop()) continue;
    tell("fixture " + stored.name);
    for (const Entry& entry : entries) {
      const std::string reason = why_unsuitable(stored, entry, options_);
      if (!reason.empty()) add_once(report_.notes, "fixtures were left out that " + reason);
      if (reason.empty())
        run_case(case_of(entry, std::make_shared<const Inputs>(load_inputs(stored, entry.operation()))));
    }
  }
  report_.listing = session_.listing(options_.lists_in_full);
}

void SuiteRun::run(const std::vector<Entry>& entries) {
  report_.attempt([&] { options_.fixtures.empty() ? run_rounds(entries) : run_fixtures(entries); });
  for (const auto& [entry, space] : spaces_) report_.declined += space.declined();
  // What one shard declines, another may accept.
  if (options_.shard.count == 1 && report_.unchecked_reasons.empty() && !must_stop()) {
    for (const Entry& entry : entries) {
      if (!merger_.has_run(entry) && report_.declined > 0)
        report_.unchecked_reasons.push_back(fmt::format("{} declined every shape", entry->symbol));
    }
  }

  merger_.excuse_entries_that_never_launched();
  std::vector<Suspect> suspects = merger_.finish();
  if (options_.stop_at_first_error) {
    for (Suspect& suspect : suspects) report_.failures.push_back(std::move(suspect.failure));
    return;
  }
  tell("shrinking and diagnosing what was found");
  const bool shrinks = report_.shapes_were_generated || options_.shrink_named_shapes;
  Shrinker shrinker(session_, shrinks ? std::bind_front(&SuiteRun::space_of, this) : Shrinker::SpaceOf());
  std::ranges::move(shrinker.investigate(std::move(suspects)), std::back_inserter(report_.failures));
}

}  // namespace mxv::check
