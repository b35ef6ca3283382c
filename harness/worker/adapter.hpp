#pragma once

#include "worker/devices/device.hpp"
#include "worker/protocol/messages.hpp"

namespace mxv::worker {

/// Where one of a request's buffers lies.
struct Placed {
  void* pointer = nullptr;
  std::size_t size = 0;
  /// False if this is the previous call's tensor again.
  bool fresh = true;
  /// False if it also holds the same bytes.
  bool rewritten = true;
};

struct Returned {
  /// `failed` means that there is no output to judge, and that a finding says why.
  protocol::Status status = protocol::Status::finished;
  /// The contiguous outputs that the function allocated, in order. Valid until the next call.
  std::vector<void*> results;
  Activity activity;
  protocol::Closeness closeness = protocol::Closeness::as_to_the_model;
};

/// Calls one kind of code under test, inside the worker process.
class Adapter {
 public:
  virtual ~Adapter() = default;

  /// Called once, after the device's runtime has been loaded. May throw CannotCheck and InputError.
  virtual protocol::Loaded load(Device& device, const std::vector<std::string>& symbols) = 0;
  virtual Returned invoke(const protocol::Request& request, const std::vector<Placed>& buffers, void* stream) = 0;
  /// The worker is done with a buffer. False if the code under test still holds it; the adapter then releases it later.
  virtual bool let_go(void* /*pointer*/) { return true; }
  /// Whether the code under test is shown to hold nothing on the host that it did not once it had loaded.
  virtual bool holds_nothing_new() const { return false; }
  /// torch computes on the host, so it must reach the buffers; and it keeps a current stream of its own.
  virtual bool is_torch() const { return false; }
};

/// The whole of a worker process: answers the checker on inherited descriptors until it hangs up, then exits.
[[noreturn]] void serve(Adapter& adapter);

}  // namespace mxv::worker
