#pragma once

#include <string_view>

namespace mxv::check {

/// The functions that a kernel under test may export.
enum class Entry { gemm, gemm_a4, quant };

inline constexpr Entry kAllEntries[] = {Entry::gemm, Entry::gemm_a4, Entry::quant};

constexpr std::string_view symbol_of(Entry entry) {
  return entry == Entry::gemm ? "mxv_gemm" : entry == Entry::gemm_a4 ? "mxv_gemm_a4" : "mxv_quant";
}

enum class DeviceKind { emulator, hip, cuda };

inline constexpr DeviceKind kAllDevices[] = {DeviceKind::emulator, DeviceKind::hip, DeviceKind::cuda};

constexpr std::string_view name_of(DeviceKind device) {
  return device == DeviceKind::emulator ? "emulator" : device == DeviceKind::hip ? "hip" : "cuda";
}

}  // namespace mxv::check
