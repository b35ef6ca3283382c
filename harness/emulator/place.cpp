#include "emulator/place.hpp"

#include <fmt/core.h>

#include "emulator/program.hpp"

namespace mxv::emulator {
namespace {

std::string position(const Place& place) {
  return describe_offset(place.kernel->name, place.program->ops()[place.op].offset - place.kernel->entry);
}

}  // namespace

Place::Place(const Wave& wave, const Op& op, int lane)
    : program(wave.workgroup->dispatch().program),
      kernel(wave.workgroup->dispatch().launch.kernel),
      op(op.index),
      workgroup(wave.workgroup->id()),
      wave(static_cast<uint8_t>(wave.index)),
      lane(static_cast<int8_t>(lane)) {}

Place Place::in_lane(unsigned other) const {
  Place place = *this;
  place.lane = static_cast<int8_t>(other);
  return place;
}

std::string Place::describe() const {
  const Op& instruction = program->ops()[op];
  const std::string source = program->source_of(instruction);
  return fmt::format("{}{} `{}`, workgroup ({}, {}, {}), wave {}{}", position(*this),
                     source.empty() ? "" : " (" + source + ")", instruction.text, workgroup.x, workgroup.y, workgroup.z,
                     wave, lane == kWholeWave ? "" : fmt::format(", lane {}", lane));
}

std::string Place::site() const {
  const std::string source = program->source_of(program->ops()[op]);
  if (source.empty()) return position(*this);
  // The instances of a template, and Triton's specialisations, have many names and start at one line.
  std::string start;
  for (const Op& each : program->ops_of(*kernel)) {
    start = program->source_of(each);
    if (!start.empty()) break;
  }
  return (start.empty() ? kernel->name : start) + "@" + source;
}

void Place::add_lines(std::string_view what, std::vector<SourceLocation>& to) const {
  std::vector<SourceLocation> lines = program->lines_of(program->ops()[op]);
  if (!lines.empty()) lines.front().what = what;
  to.insert(to.end(), lines.begin(), lines.end());
}

std::string describe_offset(std::string_view buffer, uint64_t offset) {
  return fmt::format("{}{:+}", buffer, static_cast<int64_t>(offset));
}

}  // namespace mxv::emulator
