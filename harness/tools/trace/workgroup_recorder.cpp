#include "tools/trace/workgroup_recorder.hpp"

#include <algorithm>

#include "emulator/workgroup.hpp"

namespace mxv::trace {

using namespace emulator;

namespace {

LaneMask all_if(bool condition) { return condition ? kAllLanes : 0; }

/// A failed compare-and-swap leaves memory as it was.
bool fails_to_swap(const Wave& wave, const Op& op, const Access& access, unsigned lane) {
  if (op.action != Action::atomic || !op.src[second_data] || access.size != 4) return false;
  uint32_t old = 0;
  std::memcpy(&old, access.memory + access.offsets[lane], sizeof old);
  return old != wave.read(op.src[data], lane) && old != wave.read(op.src[second_data], lane);
}

}  // namespace

void WorkgroupRecorder::workgroup_started(const Workgroup& workgroup) {
  if (!recorder_.has_room()) return;
  lds_.assign(workgroup.lds.size(), {kUnwritten});
  waves_.assign(workgroup.waves().size(), {});
  for (const auto& wave : workgroup.waves()) waves_[wave->index].scratch.assign(wave->scratch.size(), {kUnwritten});
}

void WorkgroupRecorder::begin_event(const Wave& wave, const Op& op) {
  pending_.op = (wave.mode & mode::kGprIndexing) != 0 ? &recording_.copied_ops.emplace_back(op) : &op;
  if (pending_.op != &op) recording_.bytes += sizeof op;
  pending_.exec = op.unit == Unit::scalar_memory ? 1 : wave.exec();
  pending_.mode = wave.mode;
  pending_.kernel = static_cast<uint32_t>(recording_.kernels.size() - 1);
  pending_.reads.clear();
  committed_ = kConstant;
}

void WorkgroupRecorder::add_read(const Wave& wave, Register number, bool with_value) {
  if (pending_.read_of(number) != nullptr) return;
  RegisterState& state = waves_[wave.index].registers[number];
  if (with_value && is_vector(number) && state.saved_row == kNotSaved) {
    state.saved_row = static_cast<uint32_t>(recording_.rows.size());
    recording_.rows.push_back(wave.rows[number]);
    recording_.bytes += sizeof(Row);
  }
  const uint32_t value = !is_vector(number) ? wave.scalar(number) : with_value ? state.saved_row : kNotSaved;
  if (with_value || state.data != 0) pending_.reads.push_back({number, state.writer, value, state.data});
}

Writer WorkgroupRecorder::commit_event() {
  if (committed_ != kConstant) return committed_;
  committed_ = static_cast<Writer>(kFirstEvent + recording_.events.size());
  recording_.events.push_back(pending_);
  recording_.bytes += sizeof(Event) + (pending_.reads.size() + 1) * sizeof(Read);
  return committed_;
}

void WorkgroupRecorder::before(const Wave& wave, const Op& op) {
  if (!recorder_.has_room()) return;
  auto& [registers, scratch, exec_outside] = waves_[wave.index];
  // Data narrows EXEC for the length of a branch. Once it is whole again, it no longer depends on the data.
  const Writer narrowed_by = registers[reg::kExec].data != 0 ? registers[reg::kExec].writer : kConstant;
  if (narrowed_by == kConstant) {
    exec_outside = wave.exec();
  } else if (wave.exec() == exec_outside) {
    const std::string& mnemonic = recording_.at(narrowed_by).op->mnemonic;
    if (mnemonic == "s_or_b64" || mnemonic == "s_mov_b64") registers[reg::kExec] = registers[reg::kExec + 1] = {};
  }
  op.action == Action::none ? compute(wave, op) : begin_memory(wave, op);
}

LaneMask WorkgroupRecorder::lanes_with_data(const Wave& wave, const Op& op) const {
  const auto& registers = waves_[wave.index].registers;
  if (op.unit == Unit::control) return 0;
  LaneMask lanes = 0;
  op.use.for_each(&RegisterUse::Word::reads, [&](Register number) { lanes |= registers[number].data; });
  // The compiler spills scalars, of either kind, to the lanes of one vector register.
  if (op.has(selects_lane)) {
    const unsigned lane = wave.uniform(op.src[1]) % kWaveSize;
    const bool moves_data = op.src[0].count != 0 && has_lane(registers[op.src[0].first].data, lane);
    if (op.has(reads_one_lane)) return all_if(moves_data);
    return (registers[op.dst.first].data & ~(LaneMask{1} << lane)) | LaneMask{moves_data} << lane;
  }
  return op.has(cross_lane) ? all_if(lanes != 0) : lanes & (op.unit == Unit::scalar_alu ? kAllLanes : wave.exec());
}

void WorkgroupRecorder::compute(const Wave& wave, const Op& op) {
  auto& registers = waves_[wave.index].registers;
  const LaneMask written = op.has(ignores_exec) ? kAllLanes : wave.exec();
  LaneMask lanes = lanes_with_data(wave, op);
  // A constant that is set in a branch on data stands for that data, as in a quantiser made of `if`s.
  const bool chosen_by_data = registers[reg::kExec].data != 0 && op.unit == Unit::vector_alu &&
                              op.src[0].kind == Operand::Kind::constant && op.mnemonic.starts_with("v_mov_b32");
  if (chosen_by_data) lanes = written;
  Writer writer = kConstant;
  if (lanes != 0) {
    begin_event(wave, op);
    op.use.for_each(&RegisterUse::Word::reads, [&](Register number) { add_read(wave, number, true); });
    op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
      if (is_vector(number) && written != kAllLanes) add_read(wave, number, false);
    });
    for (unsigned half = 0; half < 2 && chosen_by_data; ++half) add_read(wave, reg::kExec + half, true);
    writer = commit_event();
  }
  op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
    RegisterState& state = registers[number];
    const LaneMask now = is_vector(number) ? (state.data & ~written) | (lanes & written) : all_if(lanes != 0);
    state = {now, lanes != 0 ? writer : state.writer};
  });
}

void WorkgroupRecorder::begin_memory(const Wave& wave, const Op& op) {
  auto& registers = waves_[wave.index].registers;
  begin_event(wave, op);
  const auto data_in = [&](std::initializer_list<MemoryOperand> operands) {
    LaneMask lanes = 0;
    for (const MemoryOperand operand : operands) {
      for (unsigned part = 0; part < op.src[operand].count; ++part) {
        const auto number = static_cast<Register>(op.src[operand].first + part);
        add_read(wave, number, false);
        lanes |= registers[number].data;
      }
    }
    return lanes & pending_.exec;
  };
  address_data_ = data_in({vector_address, scalar_address, scalar_offset});
  staged_data_ = data_in({data, second_data});
  op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
    if (is_vector(number)) add_read(wave, number, false);
    registers[number].data &= is_vector(number) ? ~pending_.exec : 0;
    registers[number].saved_row = kNotSaved;
  });
}

Cell WorkgroupRecorder::cell_at(const Wave& wave, const Access& access, uint64_t offset) const {
  if (access.space == Space::global) {
    if (access.allocation == nullptr) return {kStray};
    return offset < access.allocation->size ? recorder_.cells_.at(access.allocation->id, offset)
                                            : recorder_.cells_.beyond(access.allocation->id, offset);
  }
  const std::vector<Cell>& cells = access.space == Space::lds ? lds_ : waves_[wave.index].scratch;
  return access.stray ? Cell{kStray} : cells[offset];
}

void WorkgroupRecorder::load(const Wave& wave, const Op& op, const Access& access, unsigned lane) {
  for (unsigned byte = 0; byte < access.size; ++byte) {
    const Cell cell = cell_at(wave, access, access.offsets[lane] + byte);
    if (cell.writer == kConstant) continue;
    staged_data_ |= LaneMask{1} << lane;
    std::vector<Run>& runs = recording_.events[commit_event() - kFirstEvent].runs;
    const auto staged = static_cast<uint16_t>(lane * lane_stride(op) + access.skip + byte);
    if (!runs.empty() && runs.back().staged + runs.back().length == staged && runs.back().from.writer == cell.writer &&
        (cell.writer < kFirstInput || runs.back().from.position + runs.back().length == cell.position)) {
      ++runs.back().length;
    } else {
      runs.push_back({staged, 1, cell});
      recording_.bytes += 2 * sizeof(Run);
    }
  }
}

void WorkgroupRecorder::store(const Wave& wave, const Op& op, const Access& access, unsigned lane) {
  const Writer writer = has_lane(staged_data_, lane) ? commit_event() : kConstant;
  for (unsigned byte = 0; byte < access.size; ++byte) {
    const uint64_t offset = access.offsets[lane] + byte;
    const Cell cell{writer, static_cast<int32_t>(lane * lane_stride(op) + access.skip + byte)};
    if (access.space == Space::global) {
      recorder_.cells_.set(access.allocation->id, offset, cell);
    } else {
      (access.space == Space::lds ? lds_ : waves_[wave.index].scratch)[offset] = cell;
    }
  }
}

void WorkgroupRecorder::access(const Wave& wave, const Op& op, const Access& access) {
  if (recorder_.has_given_up()) return;
  // What is looked up in a table by data is data.
  if (access.action == Action::load) staged_data_ |= address_data_;
  for_each_bit(access.lanes, [&](unsigned lane) {
    if (access.action != Action::store) load(wave, op, access, lane);
    if (access.action != Action::load && !access.stray && !fails_to_swap(wave, op, access, lane))
      store(wave, op, access, lane);
  });
  if (staged_data_ == 0) return;
  const Writer writer = commit_event();
  if (!op.has(to_lds)) recording_.events.back().in_lds = access.space == Space::lds;
  op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
    RegisterState& state = waves_[wave.index].registers[number];
    state.data |= is_vector(number) && !op.has(cross_lane) ? staged_data_ : kAllLanes;
    state.writer = writer;
  });
}

}  // namespace mxv::trace
