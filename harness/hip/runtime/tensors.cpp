// The extensions for a tensor library whose operators run on the CPU.

#pragma GCC visibility push(default)
#include "hip/extension.h"
#pragma GCC visibility pop

#include <fmt/core.h>

#include "hip/runtime/allocation.hpp"

using namespace mxv;
using namespace mxv::hip;
using namespace mxv::sanitizer;

namespace {

/// A view's bytes within its allocation, as runs.
class Runs {
 public:
  Runs(Runtime& runtime, const MxvView* view) {
    require(view != nullptr);
    length_ = span_ = view->element_size;
    for (std::size_t axis = 0; axis < view->rank; ++axis) {
      require(view->sizes[axis] >= 0 && view->strides[axis] >= 0);
      if (view->sizes[axis] == 0) return;
      if (view->sizes[axis] > 1 && view->strides[axis] != 0) axes_.emplace_back(view->strides[axis], view->sizes[axis]);
      span_ += (view->sizes[axis] - 1) * view->strides[axis];
    }
    std::ranges::sort(axes_, std::greater{});
    for (; !axes_.empty() && axes_.back().first == length_; axes_.pop_back()) length_ *= axes_.back().second;
    allocation = runtime.device.allocation_of(view->data, span_);
    if (allocation != nullptr) first_ = reinterpret_cast<uint64_t>(view->data) - allocation->address();
  }

  /// Calls `visit(offset, length)`.
  template <class Visit>
  void for_each(Visit visit) const {
    if (axes_.empty()) return visit(first_, length_);
    walk(0, first_, visit);
  }

  /// The shadow, if it may taint any of the runs.
  ShadowMemory* shadow(Runtime& runtime, Taint taint) const {
    ShadowMemory* found = allocation != nullptr ? runtime.device.shadows().find(taint, *allocation) : nullptr;
    return found != nullptr && found->tainted().any(first_, span_) ? found : nullptr;
  }

  usage::Use use(bool written) const {
    usage::Use use{allocation->id, allocation->name, written ? usage::Manner::writes : usage::Manner::reads};
    usage::ByteSet bytes;
    if (!axes_.empty()) for_each([&](uint64_t offset, uint64_t length) { bytes.add(offset, length); });
    use.ranges = axes_.empty() ? usage::Ranges{{first_, first_ + span_}} : bytes.ranges();
    return use;
  }
  usage::Use rough_use(bool written) const {
    return {allocation->id,
            allocation->name,
            written ? usage::Manner::writes : usage::Manner::reads,
            {{first_, first_ + span_}},
            axes_.empty()};
  }

  /// Null if the view is empty, or not on the device.
  const Allocation* allocation = nullptr;

 private:
  template <class Visit>
  void walk(std::size_t axis, uint64_t offset, Visit& visit) const {
    const auto [stride, count] = axes_[axis];
    for (uint64_t index = 0; index < count; ++index, offset += stride)
      axis + 1 == axes_.size() ? visit(offset, length_) : walk(axis + 1, offset, visit);
  }

  /// Strides and sizes, the widest first.
  std::vector<std::pair<uint64_t, uint64_t>> axes_;
  uint64_t first_ = 0;
  uint64_t length_ = 0;
  uint64_t span_ = 0;
};

Actor actor_of(const char* what, const char* file, unsigned line) {
  require(what != nullptr);
  return {.what = what, .line = {file != nullptr ? file : "", line}};
}

}  // namespace

int mxv_emu_allocate_tensor(void** pointer, std::size_t size, void* stream) {
  return call([&](Runtime& runtime) {
    output(pointer) = size != 0 ? allocate_open(runtime, size) : nullptr;
    if (size == 0) return;
    runtime.races.take_from_pool(*runtime.device.allocation_of(*pointer),
                                 runtime.scheduler.stream_of(static_cast<hipStream_t>(stream))->id);
  });
}

int mxv_emu_adopt_tensor(const void* pointer) {
  return call([&](Runtime& runtime) {
    Allocation* allocation = runtime.device.allocation_of(pointer);
    if (allocation == nullptr || runtime.shared_allocations.contains(allocation->address())) return;
    if (allocation->hidden()) emulator::Memory::set_hidden(*allocation, false);
    runtime.exposed.erase(allocation->address());
  });
}

int mxv_emu_release_tensor(void* pointer, void* stream, int reusable) {
  return call([&](Runtime& runtime) {
    if (pointer == nullptr) return;
    runtime.scheduler.run_all();
    if (const Allocation* allocation = runtime.device.allocation_of(pointer); allocation != nullptr && reusable != 0)
      runtime.races.give_to_pool(*allocation, runtime.scheduler.stream_of(static_cast<hipStream_t>(stream))->id);
    runtime.release(pointer);
  });
}

int mxv_emu_set_call_site(const char* file, unsigned line) {
  emulator::HostCall::set_interpreted_line({file != nullptr ? file : "", line});
  return 0;
}

int mxv_emu_use(void* stream, const MxvView* views, std::size_t count, const char* what, const char* file,
                unsigned line) {
  return call([&](Runtime& runtime) {
    std::vector<usage::Use> uses;
    for (const MxvView& view : std::span(views, count)) {
      const Runs runs(runtime, &view);
      if (runs.allocation == nullptr) continue;
      uses.push_back(runtime.scheduler.has_had_streams() ? runs.use(view.written != 0)
                                                         : runs.rough_use(view.written != 0));
    }
    runtime.scheduler.perform(static_cast<hipStream_t>(stream), [&runtime, uses, actor = actor_of(what, file, line)] {
      runtime.device.note_host_operator(uses);
      runtime.note_uses(actor, uses);
    });
  });
}

int mxv_emu_mark_view_defined(const MxvView* view) {
  return call([&](Runtime& runtime) {
    const Runs runs(runtime, view);
    for (const Taint taint : kAllTaints) {
      if (ShadowMemory* shadow = runs.shadow(runtime, taint))
        runs.for_each([&](uint64_t offset, uint64_t length) { shadow->tainted().clear(offset, length); });
    }
  });
}

int mxv_emu_view_state(const MxvView* view, uint8_t* bits) {
  return call([&](Runtime& runtime) {
    const Runs runs(runtime, view);
    output(bits) = 0;
    for (const Taint taint : kAllTaints) {
      const ShadowMemory* shadow = runs.shadow(runtime, taint);
      if (shadow == nullptr) continue;
      runs.for_each([&](uint64_t offset, uint64_t length) {
        Bitmap::for_each_word(offset, length, [&](uint64_t word, uint64_t mask) {
          const uint64_t unwritten = shadow->unwritten_in(word) & mask;
          if (unwritten != 0) *bits |= kUnwrittenState;
          if ((shadow->tainted().words()[word] & mask) != unwritten) *bits |= state_for(taint);
        });
      });
    }
  });
}

int mxv_emu_inspect_view(const MxvView* view, const char* what, const char* file, unsigned line) {
  uint8_t state = 0;
  if (const int status = mxv_emu_view_state(view, &state); status != 0 || state == 0) return status;
  return call([&](Runtime& runtime) {
    const Runs runs(runtime, view);
    const Allocation& allocation = *runs.allocation;
    const Actor actor = actor_of(what, file, line);
    std::vector<uint8_t> mask(allocation.size);
    GlobalShadows::Unwritten unwritten;
    runs.for_each([&](uint64_t offset, uint64_t length) {
      std::fill_n(&mask[offset], length, 1);
      const GlobalShadows::Unwritten part = runtime.device.shadows().unwritten(allocation, offset, length);
      if (unwritten.bytes == 0) unwritten.first = part.first;
      unwritten.bytes += part.bytes;
    });
    std::vector<Finding> findings = runtime.device.shadows().inspect(allocation, 0, mask.size(), mask.data(), nullptr);
    if (unwritten.bytes != 0) {
      findings.push_back({FindingKind::uninitialized, Severity::error,
                          fmt::format("{} reads {} bytes that were never written, from {} on", what, unwritten.bytes,
                                      describe_offset(allocation.name, unwritten.first)),
                          fmt::format("uninitialized {}:{}", actor.line.file, line)});
    }
    for (Finding& finding : findings) {
      actor.add_lines(finding.locations.empty() ? "at" : "used at", finding.locations);
      runtime.device.add_finding(std::move(finding));
    }
  });
}

int mxv_emu_copy_state(void* to, std::size_t size, const uint8_t* mask, const void* from) {
  return call([&](Runtime& runtime) {
    const Allocation* target = runtime.device.allocation_of(to, size);
    const Allocation* source = runtime.device.allocation_of(from, 1);
    require(target != nullptr && source != nullptr);
    const uint64_t first = reinterpret_cast<uint64_t>(to) - target->address();
    for (const Taint taint : kAllTaints) {
      const ShadowMemory* shadow = runtime.device.shadows().find(taint, *source);
      const auto byte =
          shadow != nullptr ? shadow->at(reinterpret_cast<uint64_t>(from) - source->address()) : ShadowMemory::Byte{};
      if (byte.bits == 0) continue;
      ShadowMemory& marked = runtime.device.shadows().get(taint, *target);
      for (std::size_t at = 0; at < size; ++at) {
        if (mask == nullptr || mask[at] != 0)
          marked.store(first + at, std::array<uint8_t, 1>{0xFF}, byte.origin, byte.store);
      }
    }
  });
}
