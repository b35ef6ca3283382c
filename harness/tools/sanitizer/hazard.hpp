#pragma once

#include <map>

#include "tools/sanitizer/hazard_rules.hpp"
#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Finds missing wait states. They depend only on the last few instructions, so each path through the code is
/// examined once and remembered as a step from one such window to the next.
class Hazards : public Sanitizer {
 public:
  using Sanitizer::Sanitizer;

  void workgroup_started(const Workgroup& workgroup);
  void ran(const Wave& wave, const Op& first, const Op& last);

 private:
  struct Violation {
    /// Null if `second` is at fault by itself.
    const Op* first;
    const Op* second;
    int found;
    Spacing required;
  };
  struct Step;
  /// The instructions that a wave executed last, oldest first, and the runs that have been seen to follow them.
  using Window = std::pair<const std::vector<const Op*>, std::vector<Step>>;
  struct Step {
    const Op* first;
    const Op* last;
    Window* next;
    std::vector<Violation> violations;
  };

  Step examine(std::vector<const Op*> recent, const Op& first, const Op& last);

  std::map<std::vector<const Op*>, std::vector<Step>> windows_;
  std::array<Window*, kMostWaves> current_{};
};

}  // namespace mxv::sanitizer
