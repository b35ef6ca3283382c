#include "check/lookahead.hpp"

#include <algorithm>
#include <system_error>

#include "support/threads.hpp"

namespace mxv::check {
namespace {

/// Two large cases at once would double the memory that a check needs.
constexpr double kMostBytesAhead = 64 << 20;
constexpr unsigned kMostThreads = 16;
/// Fewer would not repay a worker's start.
constexpr std::size_t kLeastCasesEach = 4;

/// A larger case has the workgroups to keep all cores busy by itself.
bool is_small(const Case& test) { return test.bytes() < 1 << 21 && test.work() < 1e8; }

RunOptions options_beside(RunOptions options) {
  // A call that needs more fails here, and is then made in its turn.
  constexpr uint64_t kMostMemory = 256 << 20;
  constexpr double kMostSeconds = 1;
  options.timeout_seconds = std::min(options.timeout_seconds.value_or(kMostSeconds), kMostSeconds);
  options.memory_limit = std::min(options.memory_limit.value_or(kMostMemory), kMostMemory);
  options.threads = 1;
  options.show_output = false;
  return options;
}

}  // namespace

Lookahead::Lookahead(Session& session, std::span<const Case> cases)
    : session_(session), cases_(cases), done_(cases.size()) {
  const std::size_t threads = std::min(thread_count(session.options().threads), kMostThreads);
  if (threads == 1 || cases.size() < 2) return;
  most_ahead_ = 8 * threads;
  const std::size_t callers = std::min(threads, std::ranges::count_if(cases, is_small) / kLeastCasesEach);
  makes_calls_ = callers > 1 && session.loaded().can_show_state && session.has_left_nothing();
  const std::size_t wanted = makes_calls_ ? callers : std::min(threads, cases.size() - 1);
  try {
    while (threads_.size() < wanted) threads_.emplace_back(&Lookahead::serve, this);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): what no thread does is done in its turn.
  }
}

Lookahead::~Lookahead() {
  const std::lock_guard lock(mutex_);
  claimed_ = cases_.size();
  changed_.notify_all();
}

HeadStart Lookahead::take_next() {
  if (!session_.has_left_nothing()) makes_calls_ = false;
  std::unique_lock lock(mutex_);
  const std::size_t index = taken_++;
  HeadStart head_start;
  if (index > 0 && index < claimed_) {
    changed_.wait(lock, [&] { return done_[index].has_value(); });
    head_start = std::move(*done_[index]);
    bytes_ahead_ -= cases_[index].bytes();
  }
  claimed_ = std::max(claimed_, taken_);
  changed_.notify_all();
  return head_start;
}

std::optional<std::size_t> Lookahead::claim() {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return claimed_ < taken_ + most_ahead_ && bytes_ahead_ + cases_[claimed_].bytes() <= kMostBytesAhead;
  };
  changed_.wait(lock, [&] { return claimed_ >= cases_.size() || has_room(); });
  if (claimed_ >= cases_.size()) return std::nullopt;
  bytes_ahead_ += cases_[claimed_].bytes();
  return claimed_++;
}

// A case that throws here throws again when it has its turn, and is reported then.
HeadStart Lookahead::work_on(const Case& test, Session& own) {
  HeadStart head_start;
  try {
    head_start.expected = session_.expect(test.entry, inputs_of(test));
    if (!makes_calls_ || !is_small(test)) return head_start;
    Outcome outcome = own.first_call(test, head_start.expected);
    if (own.has_left_nothing()) {
      head_start.outcome = std::move(outcome);
      return head_start;
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
  makes_calls_ = false;
  return head_start;
}

void Lookahead::serve() {
  Session own(session_.target(), options_beside(session_.options()));
  while (const std::optional<std::size_t> index = claim()) {
    HeadStart head_start = work_on(cases_[*index], own);
    if (!makes_calls_) own.restart();
    const std::lock_guard lock(mutex_);
    done_[*index] = std::move(head_start);
    changed_.notify_all();
  }
}

}  // namespace mxv::check
