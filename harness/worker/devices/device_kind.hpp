#pragma once

#include <string_view>

namespace mxv::worker {

enum class DeviceKind { emulator, hip, cuda };

inline constexpr DeviceKind kAllDevices[] = {DeviceKind::emulator, DeviceKind::hip, DeviceKind::cuda};

constexpr std::string_view name_of(DeviceKind device) {
  return device == DeviceKind::emulator ? "emulator" : device == DeviceKind::hip ? "hip" : "cuda";
}

}  // namespace mxv::worker
