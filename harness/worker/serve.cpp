#include <fcntl.h>

#include <cstdio>
#include <cstdlib>

#include "support/cannot_check.hpp"
#include "support/error.hpp"
#include "worker/adapter.hpp"
#include "worker/caller.hpp"
#include "worker/protocol/channel.hpp"
#include "worker/protocol/messages.hpp"
#include "worker/protocol/shared_memory.hpp"

namespace mxv::worker {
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

protocol::Loaded load(Adapter& adapter, Device& device, const protocol::Start& start) {
  try {
    device.configure(protocol::encode(Settings{.supervised = true}));
    protocol::Loaded loaded = adapter.load(device, start.symbols);
    loaded.activity.add(device.take_activity());
    loaded.can_show_state = adapter.holds_nothing_new() && device.residue();
    return loaded;
  } catch (const CannotCheck& error) {
    return {.failure = error.what()};
  } catch (const InputError& error) {
    return {.failure = error.what(), .is_bad_input = true};
  }
}

}  // namespace

void serve(Adapter& adapter) {
  Channel channel(adopt(protocol::kSocketDescriptor));
  SharedMemory inputs(adopt(protocol::kInputsDescriptor), false);
  SharedMemory outputs(adopt(protocol::kOutputsDescriptor), true);

  // This may not be the process that the checker started. A file's owner names it rightly in any PID namespace.
  fcntl(inputs.descriptor(), F_SETOWN, getpid());

  std::unique_ptr<Device> device;
  const auto start = receive<protocol::Start>(channel);
  try {
    device = open_device(start.device);
    send(channel, protocol::Opened{.device_name = device->driver().device_name()});
  } catch (const std::exception& error) {
    send(channel, protocol::Opened{.failure = error.what()});
    leave();
  }
  send(channel, load(adapter, *device, start));

  Caller caller(*device, adapter);
  while (true) {
    const auto request = receive<protocol::Request>(channel);
    if (request.wants_listing) {
      send(channel, protocol::Reply{.listing = device->listing(request.lists_in_full)});
    } else {
      send(channel, caller.call(request, inputs.map(request.inputs_size), outputs.map(request.outputs_size)));
    }
  }
}

}  // namespace mxv::worker
