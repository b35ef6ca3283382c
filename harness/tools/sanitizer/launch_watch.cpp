#include "tools/sanitizer/launch_watch.hpp"

#include "emulator/program.hpp"
#include "tools/sanitizer/watcher.hpp"

namespace mxv::sanitizer {

LaunchWatch::LaunchWatch(GlobalShadows& shadows) : shadows_(shadows) {}

LaunchWatch::~LaunchWatch() = default;

void LaunchWatch::begin(const Program& program, bool sanitize, bool code_changed) {
  if (code_changed || sanitize != sanitize_) watchers_.clear();
  program_ = &program;
  sanitize_ = sanitize;
}

bool LaunchWatch::reached(const Program& program, const Op& op) const {
  const auto found = reached_.find(&program);
  return found != reached_.end() && found->second[op.index];
}

void LaunchWatch::pass_started(Pass pass) {
  pass_ = pass;
  watchers_in_use_ = 0;
}

Observer& LaunchWatch::observer_for(unsigned slot) {
  if (slot == watchers_.size()) watchers_.push_back(std::make_unique<Watcher>(shadows_, history_, sanitize_));
  watchers_in_use_ = slot + 1;
  watchers_[slot]->pass_started(pass_, *program_);
  return *watchers_[slot];
}

void LaunchWatch::pass_stood(std::span<const Writes::Page* const> written) {
  std::vector<bool>& reached = reached_.try_emplace(program_, program_->ops().size()).first->second;
  std::vector<const Log*> logs;
  std::vector<const GlobalShadows::Stored*> tainted;
  for (std::size_t slot = 0; slot < watchers_in_use_; ++slot) {
    watchers_[slot]->add_reached(reached);
    logs.push_back(&watchers_[slot]->log());
    for (const GlobalShadows::Stored& stored : watchers_[slot]->stored()) tainted.push_back(&stored);
  }
  shadows_.take_pass(written, std::move(tainted));
  findings_ = Log::merge(logs);
  history_.clear();
}

}  // namespace mxv::sanitizer
