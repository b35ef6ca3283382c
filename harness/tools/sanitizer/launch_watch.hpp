#pragma once

#include <map>
#include <memory>
#include <vector>

#include "tools/sanitizer/global_history.hpp"
#include "tools/sanitizer/global_shadows.hpp"

namespace mxv::sanitizer {

class Watcher;

/// Watches one launch after another. It keeps a watcher for each slot, with what that has learnt of the code.
class LaunchWatch final : public Tool {
 public:
  explicit LaunchWatch(GlobalShadows& shadows);
  ~LaunchWatch() override;

  /// `code_changed` says that some program has been patched since the last launch.
  void begin(const Program& program, bool sanitize, bool code_changed);
  std::vector<Finding> take_findings() { return std::move(findings_); }
  bool reached(const Program& program, const Op& op) const;

  void pass_started(Pass pass) override;
  Observer& observer_for(unsigned slot) override;
  void pass_stood(std::span<const Writes::Page* const> written) override;

 private:
  GlobalShadows& shadows_;
  GlobalHistory history_;
  const Program* program_ = nullptr;
  bool sanitize_ = true;
  Pass pass_ = Pass::apart;
  std::vector<std::unique_ptr<Watcher>> watchers_;
  std::size_t watchers_in_use_ = 0;
  std::vector<Finding> findings_;
  std::map<const Program*, std::vector<bool>> reached_;
};

}  // namespace mxv::sanitizer
