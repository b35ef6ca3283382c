#include <fcntl.h>

#include <cstdio>
#include <cstdlib>

#include "check/cannot_check.hpp"
#include "check/protocol/channel.hpp"
#include "check/protocol/messages.hpp"
#include "check/protocol/shared_memory.hpp"
#include "check/worker/caller.hpp"
#include "check/worker/subject.hpp"

namespace mxv::check {
namespace {

/// Moves an inherited descriptor out of the way of the code under test and of programs that it starts.
Descriptor adopt(int number) {
  const Descriptor inherited(number);
  return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 200));
}

/// Without running the destructors of the code under test, which may block or crash.
[[noreturn]] void leave() {
  std::fflush(nullptr);
  std::_Exit(0);
}

template <class Message>
Message receive(Channel& channel) {
  while (channel.descriptor() >= 0) {
    if (const auto line = channel.take_line()) return protocol::decode<Message>(*line);
    channel.read_some();
  }
  leave();
}

template <class Message>
void send(Channel& channel, const Message& message) {
  std::fflush(stdout);
  channel.send(protocol::encode(message));
}

protocol::Loaded load(Subject& subject, Device& device) {
  try {
    Subject::Loaded loaded = subject.load(device);
    loaded.activity.add(device.take_activity());
    return {std::move(loaded.entries), std::move(loaded.activity)};
  } catch (const CannotCheck& error) {
    return {.failure = error.what()};
  }
}

}  // namespace

void serve(Subject& subject) {
  Channel channel(adopt(protocol::kSocketDescriptor));
  SharedMemory inputs(adopt(protocol::kInputsDescriptor), false);
  SharedMemory outputs(adopt(protocol::kOutputsDescriptor), true);

  std::unique_ptr<Device> device;
  try {
    device = open_device(receive<protocol::Start>(channel).device);
    send(channel, protocol::Opened{.device_name = device->driver().device_name()});
  } catch (const std::exception& error) {
    send(channel, protocol::Opened{.failure = error.what()});
    leave();
  }
  send(channel, load(subject, *device));

  Caller caller(*device, subject);
  while (true) {
    const auto request = receive<protocol::Request>(channel);
    if (request.wants_listing) {
      send(channel, protocol::Reply{.listing = device->listing()});
    } else {
      send(channel, caller.call(request, inputs.map(request.inputs_size), outputs.map(request.outputs_size)));
    }
  }
}

}  // namespace mxv::check
