#pragma once

#include <vector>

#include "worker/adapter.hpp"
#include "worker/protocol/messages.hpp"

namespace mxv::worker {

/// Makes the calls that the checker requests: fills device buffers, invokes the adapter, and reads them back.
class Caller {
 public:
  Caller(Device& device, Adapter& adapter) : device_(device), adapter_(adapter) {}

  /// `inputs` and `outputs` are the shared memory that the request refers to.
  protocol::Reply call(const protocol::Request& request, const uint8_t* inputs, uint8_t* outputs);

 private:
  void place_buffers(const std::vector<protocol::Buffer>& buffers);
  void fill(const protocol::Buffer& buffer, uint8_t* pointer, const uint8_t* data, const uint8_t* inputs);
  void invoke_and_read(const protocol::Request& request, const uint8_t* inputs, uint8_t* outputs,
                       protocol::Reply& reply);
  void add_residue(protocol::Reply& reply);
  bool read_output(const protocol::Buffer& buffer, const uint8_t* pointer, const uint8_t* inputs, uint8_t* outputs);
  std::optional<Finding> compare_input(const protocol::Buffer& buffer, const uint8_t* pointer, const uint8_t* inputs);

  Device& device_;
  Adapter& adapter_;
  /// The buffers of the latest call.
  std::vector<Placed> placed_;
  std::vector<std::string> names_;
  /// Part of an input, as it is after a call.
  std::vector<uint8_t> chunk_;
};

}  // namespace mxv::worker
