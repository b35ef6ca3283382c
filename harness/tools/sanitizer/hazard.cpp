#include "tools/sanitizer/hazard.hpp"

#include <fmt/core.h>

namespace mxv::sanitizer {
namespace {

// Only after an MFMA does a rule ask for more.
constexpr int kLongestOtherHazard = 5;

int wait_states(const Op& op) { return op.mnemonic == "s_nop" ? std::min(op.immediate[0], 15) + 1 : 1; }

bool calls_or_returns(const Op& op) { return op.mnemonic == "s_setpc_b64" || op.mnemonic == "s_swappc_b64"; }

}  // namespace

void Hazards::workgroup_started(const Workgroup& /*workgroup*/) { current_.fill(&*windows_.try_emplace({}).first); }

Hazards::Step Hazards::examine(std::vector<const Op*> recent, const Op& first, const Op& last) {
  Step step{&first, &last};
  // The wait states of each of `recent`.
  std::vector<int> states(recent.size());
  std::ranges::transform(recent, states.begin(), [](const Op* op) { return wait_states(*op); });
  for (const Op* second = &first; second <= &last; ++second) {
    const auto overlaps_result = [&](const Operand& source) { return source.overlaps(second->dst); };
    if (second->has(multi_pass) && std::ranges::any_of(second->src, overlaps_result))
      step.violations.push_back({nullptr, second});
    std::vector<const Op*> later_matrices;
    int between = 0;
    for (std::size_t index = recent.size(); index-- > 0 && between < kLongestHazard; between += states[index]) {
      const Op& earlier = *recent[index];
      if (earlier.unit == Unit::matrix) {
        // One that has been accumulated into since is no longer the last writer.
        const auto replaces = [&](const Op* later) { return later->dst.overlaps(earlier.dst); };
        if (std::ranges::any_of(later_matrices, replaces)) continue;
        later_matrices.push_back(&earlier);
      } else if (between >= kLongestOtherHazard) {
        continue;
      }
      const Spacing required = required_spacing(earlier, *second);
      if (required.states > between) step.violations.push_back({&earlier, second, between, required});
    }
    recent.push_back(second);
    states.push_back(wait_states(*second));
  }
  std::size_t kept = 0;
  for (int span = 0; kept < recent.size() && span < kLongestHazard;) span += states[recent.size() - ++kept];
  // The compiler does not look across calls, which take longer than any hazard lasts.
  if (calls_or_returns(last)) kept = 0;
  recent.erase(recent.begin(), recent.end() - static_cast<ptrdiff_t>(kept));
  step.next = &*windows_.try_emplace(std::move(recent)).first;
  return step;
}

void Hazards::ran(const Wave& wave, const Op& first, const Op& last) {
  auto& [recent, steps] = *current_[wave.index];
  auto step = std::ranges::find_if(steps, [&](const Step& each) { return each.first == &first && each.last == &last; });
  if (step == steps.end()) step = steps.insert(step, examine(recent, first, last));
  current_[wave.index] = step->next;
  for (const Violation& violation : step->violations) {
    const Spacing& required = violation.required;
    if (violation.first == nullptr) {
      context_.log.add({FindingKind::hazard, Severity::error, {wave, *violation.second}}, [] {
        return "this conversion takes several passes, so its result must not share a register with a source; clang 22 "
               "allows that (llvm#188809), and inline assembly with an early-clobber result (\"=&v\") does not";
      });
      continue;
    }
    context_.log.add(
        {FindingKind::hazard, required.severity, {wave, *violation.second}, {wave, *violation.first}, "after"}, [&] {
          return fmt::format("{} after {} wait states, and that needs {}; put `s_nop {}` between them", required.why,
                             violation.found, required.states, std::min(required.states - violation.found, 16) - 1);
        });
  }
}

}  // namespace mxv::sanitizer
