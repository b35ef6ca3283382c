#include "worker/caller.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <utility>

#include "support/threads.hpp"

namespace mxv::worker {
namespace {

using protocol::Buffer;
using protocol::Reuse;
using protocol::Status;
using protocol::Window;

uint8_t* bytes_of(const Placed& placed) { return static_cast<uint8_t*>(placed.pointer); }

/// Whether the device has already said why a call went wrong.
bool explains_failure(const Activity& activity) {
  return activity.has_error() || activity.find(FindingKind::unsupported);
}

bool are_equal(const uint8_t* first, const uint8_t* second, std::size_t size) {
  std::atomic<bool> equal = true;
  for_each_part(size, 1, [&](std::size_t start, std::size_t count) {
    if (std::memcmp(first + start, second + start, count) != 0) equal = false;
  });
  return equal;
}

Finding device_fault(const DriverError& error) {
  return {error.is_bad_address() ? FindingKind::out_of_bounds : FindingKind::crash, Severity::error,
          fmt::format("the device faulted: {}", error.what()), "device fault"};
}

}  // namespace

protocol::Reply Caller::call(const protocol::Request& request, const uint8_t* inputs, uint8_t* outputs) {
  protocol::Reply reply;
  set_default_threads(request.settings.threads);
  try {
    device_.configure(protocol::encode(request.settings));
    place_buffers(request.buffers);
    for (std::size_t i = 0; i < placed_.size(); ++i) {
      const Buffer& buffer = request.buffers[i];
      if (!placed_[i].rewritten) continue;
      fill(buffer, bytes_of(placed_[i]), (buffer.is_output ? outputs : inputs) + buffer.data_at, inputs);
    }
    device_.driver().synchronize();
    std::vector<std::pair<const void*, std::size_t>> traced;
    for (const std::string& name : request.trace.inputs) {
      const Placed& input = placed_.at(std::ranges::find(names_, name) - names_.begin());
      traced.emplace_back(input.pointer, input.size);
    }
    device_.record(traced);
  } catch (const DriverError& error) {
    reply.healthy = false;
    reply.activity.findings.push_back({FindingKind::unsupported, Severity::warning,
                                       fmt::format("the call could not be set up: {}", error.what()), "set-up"});
    return reply;
  }

  try {
    invoke_and_read(request, inputs, outputs, reply);
    if (request.wants_residue && adapter_.holds_nothing_new()) add_residue(reply);
  } catch (const DriverError& error) {
    reply.status = Status::failed;
    reply.healthy = false;
    if (!explains_failure(reply.activity)) reply.activity.findings.push_back(device_fault(error));
  }
  return reply;
}

void Caller::place_buffers(const std::vector<Buffer>& buffers) {
  std::vector<Placed> previous = std::exchange(placed_, std::vector<Placed>(buffers.size(), {.rewritten = false}));
  bool any_stays = false;
  for (std::size_t i = 0; i < std::min(buffers.size(), previous.size()); ++i) {
    const Buffer& buffer = buffers[i];
    if (buffer.reuse == Reuse::fresh || buffer.name != names_[i] || buffer.size != previous[i].size) continue;
    void* pointer = std::exchange(previous[i].pointer, nullptr);
    if (buffer.reuse == Reuse::recycle && !adapter_.let_go(pointer)) continue;
    placed_[i] = {pointer, buffer.size, buffer.reuse == Reuse::recycle, buffer.reuse != Reuse::keep};
    any_stays = true;
  }
  const auto release_previous = [&] {
    for (const Placed& each : std::exchange(previous, {})) {
      if (each.pointer != nullptr && adapter_.let_go(each.pointer)) device_.release(each.pointer);
    }
  };
  // A buffer that is replaced while others stay must get another address, so its predecessor goes last.
  if (!any_stays) release_previous();
  names_.clear();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    names_.push_back(buffer.name);
    if (placed_[i].pointer != nullptr || buffer.is_returned) continue;
    const auto access = buffer.sparse         ? Device::Access::sparse
                        : adapter_.is_torch() ? Device::Access::open
                                              : Device::Access::device;
    placed_[i] = {device_.allocate(buffer.size, buffer.name, !buffer.is_output, access), buffer.size};
  }
  release_previous();
}

void Caller::fill(const Buffer& buffer, uint8_t* pointer, const uint8_t* data, const uint8_t* inputs) {
  std::size_t done = 0;
  for (const Window& window : buffer.windows) {
    uint8_t* place = pointer + window.offset;
    device_.driver().upload(place, data + done, window.size);
    if (buffer.is_output) {
      device_.mark_undefined(place, window.size, nullptr, ("what " + buffer.name + " held before the call").c_str());
    } else if (buffer.padding_at != 0) {
      device_.mark_undefined(place, window.size, inputs + buffer.padding_at + done, buffer.padding_name.c_str());
    }
    done += window.size;
  }
}

void Caller::invoke_and_read(const protocol::Request& request, const uint8_t* inputs, uint8_t* outputs,
                             protocol::Reply& reply) {
  const bool takes_stream =
      std::ranges::count(request.arguments, protocol::Argument::Kind::stream, &protocol::Argument::kind) != 0;
  void* stream = takes_stream && !adapter_.is_torch() ? device_.side_stream() : nullptr;
  Returned returned = adapter_.invoke(request, placed_, stream);
  std::vector<const uint8_t*> pointers;
  for (auto result = returned.results.begin(); const Buffer& buffer : request.buffers) {
    const void* own = placed_[pointers.size()].pointer;
    const void* pointer = buffer.is_returned && result != returned.results.end() ? *result++ : own;
    pointers.push_back(static_cast<const uint8_t*>(pointer));
    // This comes first, since the next use counts as overwriting it.
    if (pointer != nullptr && buffer.name == request.trace.output)
      reply.slice = device_.trace(pointers.back() + request.trace.offset, request.trace.bits);
    if (pointer != nullptr) device_.use_next(stream, pointer, buffer.size);
  }
  Activity& activity = reply.activity;
  std::optional<DriverError> fault;
  try {
    device_.driver().synchronize();
  } catch (const DriverError& error) {
    fault = error;
  }
  activity = device_.take_activity();
  if (fault || !std::ranges::all_of(activity.launches, &LaunchRecord::completed)) {
    // Whatever the adapter made of a launch that stopped, the launch is the cause.
    if (explains_failure(activity)) std::erase_if(returned.activity.findings, std::mem_fn(&Finding::is_error));
    activity.add(std::move(returned.activity));
    throw fault.value_or(DriverError("a kernel did not run to its end"));
  }
  if (activity.find(FindingKind::unsupported) != nullptr) {
    std::erase_if(returned.activity.findings, std::mem_fn(&Finding::is_error));
    returned.status = Status::failed;
  }
  activity.add(std::move(returned.activity));
  reply.status = returned.status;
  reply.closeness = returned.closeness;
  if (reply.status != Status::finished) return;

  for (std::size_t i = 0; i < placed_.size(); ++i) {
    const Buffer& buffer = request.buffers[i];
    if (buffer.is_output) {
      reply.has_states = read_output(buffer, pointers[i], inputs, outputs);
    } else if (activity.find(FindingKind::input_modified) == nullptr) {
      if (auto changed = compare_input(buffer, bytes_of(placed_[i]), inputs)) activity.findings.push_back(*changed);
    }
  }
  reply.has_states = reply.has_states && request.settings.sanitize;
  if (reply.has_states) activity.add(device_.take_activity());
}

void Caller::add_residue(protocol::Reply& reply) {
  std::optional<Residue> residue = device_.residue();
  const auto buffers = std::ranges::count_if(placed_, &Placed::pointer);
  reply.left_nothing = residue && !residue->has_failed_call && std::cmp_equal(residue->allocations, buffers);
  if (reply.left_nothing) reply.reached = std::move(residue->reached);
}

bool Caller::read_output(const Buffer& buffer, const uint8_t* pointer, const uint8_t* inputs, uint8_t* outputs) {
  bool has_states = true;
  std::size_t done = 0;
  for (const Window& window : buffer.windows) {
    std::vector<uint8_t> is_result;
    if (buffer.padding_at != 0) {
      const uint8_t* padding = inputs + buffer.padding_at + done;
      is_result.resize(window.size);
      std::transform(padding, padding + window.size, is_result.begin(), std::logical_not<>());
    }
    has_states &=
        device_.inspect_output(pointer + window.offset, window.size, is_result.empty() ? nullptr : is_result.data(),
                               outputs + buffer.states_at + done);
    device_.driver().download(outputs + buffer.data_at + done, pointer + window.offset, window.size);
    done += window.size;
  }
  return has_states;
}

std::optional<Finding> Caller::compare_input(const Buffer& buffer, const uint8_t* pointer, const uint8_t* inputs) {
  const uint8_t* given = inputs + buffer.data_at;
  constexpr std::size_t kChunkBytes = 8 << 20;
  for (const Window& window : buffer.windows) {
    chunk_.resize(std::clamp<std::size_t>(window.size, chunk_.size(), kChunkBytes));
    for (std::size_t done = 0; done < window.size; done += chunk_.size()) {
      const std::size_t size = std::min<std::size_t>(chunk_.size(), window.size - done);
      device_.driver().download(chunk_.data(), pointer + window.offset + done, size);
      if (are_equal(chunk_.data(), given + done, size)) continue;
      const auto [was, is] = std::mismatch(given + done, given + done + size, chunk_.data());
      return Finding{FindingKind::input_modified, Severity::error,
                     fmt::format("the call changed its input {}: byte {} was {:#04x} and is now {:#04x}", buffer.name,
                                 window.offset + (was - given), *was, *is),
                     "input " + buffer.name};
    }
    given += window.size;
  }
  return std::nullopt;
}

}  // namespace mxv::worker
