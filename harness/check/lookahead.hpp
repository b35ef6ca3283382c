#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "check/session.hpp"

namespace mxv::check {

/// What has been done for a case before its turn. Either part may be missing.
struct HeadStart {
  ExpectationPtr expected;
  /// That of its first call, in another worker, which the call left as it found it.
  std::optional<Outcome> outcome;
};

/// Works on a session's coming cases, on other threads. It makes their inputs and answers. As long as no call leaves
/// anything behind, their order cannot matter, and so it makes the first calls of small cases too.
class Lookahead {
 public:
  /// The cases must outlast it.
  Lookahead(Session& session, std::span<const Case> cases);
  Lookahead(const Lookahead&) = delete;
  ~Lookahead();

  /// Once for each case, in order. It waits for work on the case that has begun.
  HeadStart take_next();

 private:
  void serve();
  /// Gives the index of a case to work on, or nothing once there are no more.
  std::optional<std::size_t> claim();
  HeadStart work_on(const Case& test, Session& own);

  const Session& session_;
  std::span<const Case> cases_;
  std::size_t most_ahead_ = 0;
  std::atomic<bool> makes_calls_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Those from `taken_` up to `claimed_` are being worked on, or have been.
  std::vector<std::optional<HeadStart>> done_;
  std::size_t taken_ = 0;
  std::size_t claimed_ = 1;
  /// The size of their tensors.
  double bytes_ahead_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace mxv::check
