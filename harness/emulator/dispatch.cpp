#include "emulator/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "emulator/host_services.hpp"
#include "emulator/program.hpp"

namespace mxv::emulator {
namespace {

constexpr uint32_t kMostLdsBytes = 160 * 1024;
constexpr uint32_t kMostScratchBytes = 256 * 1024;
constexpr uint32_t kDynamicStackBytes = 16 * 1024;
constexpr std::size_t kMostArgumentBytes = 64 * 1024;
constexpr std::size_t kPacketBytes = 256;
// The compiler widens scalar loads past the last argument.
constexpr std::size_t kArgumentPadding = 256;

std::size_t argument_bytes(const Launch& launch) {
  const std::size_t bytes = std::max<std::size_t>(launch.kernel->kernarg_bytes, launch.arguments.size());
  if (bytes > kMostArgumentBytes) throw LaunchError(fmt::format("{} bytes of arguments are too many", bytes));
  return bytes;
}

void put(std::byte* at, uint64_t value, std::size_t size) { std::memcpy(at, &value, std::min(size, sizeof value)); }

void write_packet(std::byte* packet, const Dispatch& dispatch) {
  const auto [grid, block] = std::pair(dispatch.launch.grid, dispatch.launch.block);
  put(packet + 2, 3, 2);
  put(packet + 4, block.x | block.y << 16 | uint64_t{block.z} << 32, 6);
  put(packet + 12, uint64_t{grid.x} * block.x, 4);
  put(packet + 16, uint64_t{grid.y} * block.y, 4);
  put(packet + 20, uint64_t{grid.z} * block.z, 4);
  put(packet + 24, dispatch.scratch_bytes, 4);
  put(packet + 28, dispatch.lds_bytes, 4);
  put(packet + 40, reinterpret_cast<uint64_t>(packet + kPacketBytes), 8);
}

void write_arguments(std::span<std::byte> segment, const Launch& launch) {
  std::ranges::copy(launch.arguments, segment.begin());
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  const std::map<std::string_view, uint64_t> hidden{
      {"hidden_block_count_x", grid.x},
      {"hidden_block_count_y", grid.y},
      {"hidden_block_count_z", grid.z},
      {"hidden_group_size_x", block.x},
      {"hidden_group_size_y", block.y},
      {"hidden_group_size_z", block.z},
      {"hidden_grid_dims", grid.z * block.z > 1 ? 3 : (grid.y * block.y > 1 ? 2 : 1)},
      {"hidden_dynamic_lds_size", launch.dynamic_lds_bytes},
      {"hidden_multigrid_sync_arg", launch.grid_barrier},
      {"hidden_hostcall_buffer", kHostcallBuffer},
      {"hidden_heap_v1", kDeviceHeap},
      {"hidden_shared_base", kLdsAperture >> 32},
      {"hidden_private_base", kScratchAperture >> 32},
  };
  for (const KernelArgument& argument : launch.kernel->arguments) {
    if (!argument.hidden() || uint64_t{argument.offset} + argument.size > segment.size()) continue;
    const auto known = hidden.find(argument.kind);
    put(&segment[argument.offset], known != hidden.end() ? known->second : 0, argument.size);
  }
}

std::vector<uint32_t> user_sgprs(const Dispatch& dispatch, const Allocation& launch_memory) {
  const KernelInfo& kernel = *dispatch.launch.kernel;
  struct Input {
    unsigned registers;
    uint64_t value;
  };
  // In the order of the descriptor's enable bits: private segment buffer, dispatch packet, queue, arguments,
  // dispatch id, flat scratch, private segment size.
  const std::array<Input, 7> inputs{{{4, 0},
                                     {2, launch_memory.address()},
                                     {2, 0},
                                     {2, launch_memory.address() + kPacketBytes},
                                     {2, 0},
                                     {2, 0},
                                     {1, dispatch.scratch_bytes}}};
  std::vector<uint32_t> values;
  for_each_bit(kernel.properties & 0x7F, [&](unsigned enabled) {
    for (unsigned part = 0; part < inputs[enabled].registers; ++part) {
      values.push_back(static_cast<uint32_t>(inputs[enabled].value >> part % 2 * 32));
    }
  });
  for (unsigned each = 0; each < (kernel.preload & 0x7FU); ++each) {
    const std::size_t at = kPacketBytes + std::size_t{4} * ((kernel.preload >> 7) + each);
    uint32_t value = 0;
    if (at + 4 <= launch_memory.size) std::memcpy(&value, launch_memory.data + at, 4);
    values.push_back(value);
  }
  values.resize(kernel.rsrc2 >> 1 & 0x1F);
  return values;
}

// The hardware would read register 0 and drop writes, which no author means.
void check_registers(const Dispatch& dispatch) {
  const KernelInfo& kernel = *dispatch.launch.kernel;
  if (const Op* op = dispatch.program->first_outside(kernel, dispatch.vgprs, dispatch.agprs)) {
    throw LaunchError(fmt::format("{} is given {} VGPRs and {} AGPRs, too few for `{}`", kernel.name, dispatch.vgprs,
                                  dispatch.agprs, op->text));
  }
}

}  // namespace

void check_geometry(const Launch& launch) {
  const KernelInfo& kernel = *launch.kernel;
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  const auto refuse = [&](const std::string& why) {
    throw LaunchError(fmt::format("{} is launched as {}x{}x{} workgroups of {}x{}x{} threads: {}", kernel.name, grid.x,
                                  grid.y, grid.z, block.x, block.y, block.z, why));
  };
  if (std::min({grid.x, grid.y, grid.z, block.x, block.y, block.z}) == 0) refuse("a dimension is 0");
  const uint32_t most_threads = std::min(kernel.max_workgroup_size, 1024U);
  if (std::max({block.x, block.y, block.z}) > most_threads || block.count() > most_threads) {
    refuse(fmt::format("it was compiled for at most {} threads", most_threads));
  }
  const uint64_t widest =
      std::max({uint64_t{grid.x} * block.x, uint64_t{grid.y} * block.y, uint64_t{grid.z} * block.z});
  if (widest > UINT32_MAX) refuse("a dimension has 2^32 threads or more");
  if (uint64_t{grid.x} * grid.y > UINT64_MAX / grid.z) refuse("there are 2^64 workgroups or more");
  const uint64_t lds = uint64_t{kernel.lds_bytes} + launch.dynamic_lds_bytes;
  if (lds > kMostLdsBytes) refuse(fmt::format("it needs {} bytes of LDS, and there are {}", lds, kMostLdsBytes));
  if (kernel.scratch_bytes > kMostScratchBytes) {
    refuse(
        fmt::format("it needs {} bytes of scratch a lane, and there are {}", kernel.scratch_bytes, kMostScratchBytes));
  }
}

unsigned workgroups_per_unit(const KernelInfo& kernel, uint64_t threads, uint64_t dynamic_lds_bytes) {
  constexpr uint64_t kSimds = 4;
  constexpr uint64_t kWavesPerSimd = 8;
  constexpr uint64_t kVgprsPerSimd = 512;
  constexpr uint64_t kSgprsPerSimd = 800;
  constexpr uint64_t kBarriers = 16;
  constexpr uint64_t kLdsGranule = 1280;
  const uint64_t vgprs = (uint64_t{kernel.rsrc1 & 0x3F} + 1) * 8;
  const uint64_t room = kSimds * std::min({kWavesPerSimd, kVgprsPerSimd / vgprs,
                                           kSgprsPerSimd / std::clamp<uint64_t>(kernel.sgprs, 1, 112)});
  const uint64_t waves = (threads + kWaveSize - 1) / kWaveSize;
  const uint64_t granules = (kernel.lds_bytes + dynamic_lds_bytes + kLdsGranule - 1) / kLdsGranule;
  // A workgroup of one wave needs no barrier.
  return std::min(
      {room / waves, waves > 1 ? kBarriers : room, kMostLdsBytes / kLdsGranule / std::max<uint64_t>(granules, 1)});
}

uint64_t most_resident(const Launch& launch) {
  const unsigned each = workgroups_per_unit(*launch.kernel, launch.block.count(), launch.dynamic_lds_bytes);
  return uint64_t{kComputeUnits} * std::max(each, 1U);
}

std::size_t launch_memory_size(const Launch& launch) {
  return kPacketBytes + argument_bytes(launch) + kArgumentPadding;
}

Dispatch prepare_dispatch(const Launch& launch, const Memory& memory, const Allocation& launch_memory) {
  check_geometry(launch);
  const KernelInfo& kernel = *launch.kernel;
  Dispatch dispatch{.launch = launch, .memory = &memory, .program = &launch.module->program()};
  dispatch.entry = dispatch.program->at(kernel.start());
  if (dispatch.entry == nullptr) throw LaunchError(fmt::format("{} does not start at an instruction", kernel.name));
  dispatch.lds_bytes = kernel.lds_bytes + launch.dynamic_lds_bytes;
  dispatch.scratch_bytes = kernel.scratch_bytes + ((kernel.properties >> 11 & 1) != 0 ? kDynamicStackBytes : 0);
  const uint32_t registers = ((kernel.rsrc1 & 0x3F) + 1) * 8;
  dispatch.vgprs = std::min(registers, ((kernel.rsrc3 & 0x3F) + 1) * 4);
  dispatch.agprs = std::min<uint32_t>(registers - dispatch.vgprs, reg::kFirstAgpr);
  const auto flag = [&](unsigned bit, uint32_t field) { return (kernel.rsrc1 >> bit & 1) != 0 ? field : 0; };
  dispatch.mode =
      (kernel.rsrc1 >> 12 & 0xFF) | flag(21, mode::kDx10Clamp) | flag(23, mode::kIeee) | flag(26, mode::kFp16Overflow);
  check_registers(dispatch);
  write_packet(launch_memory.data, dispatch);
  write_arguments({launch_memory.data + kPacketBytes, launch_memory.size - kPacketBytes}, launch);
  dispatch.user_sgprs = user_sgprs(dispatch, launch_memory);
  return dispatch;
}

}  // namespace mxv::emulator
