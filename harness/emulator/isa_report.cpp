#include "emulator/isa_report.hpp"

#include "emulator/isa/table.hpp"
#include "emulator/memory.hpp"
#include "emulator/program.hpp"

namespace mxv::emulator {
namespace {

KernelSurvey survey_of(const KernelInfo& function, const Program& program) {
  KernelSurvey result{.kernel = function.name};
  for (const Op& op : program.ops_of(function)) {
    ++result.instructions;
    ++result.mnemonics[op.mnemonic];
    if (!op.refusal.empty()) result.unsupported.push_back({op.offset - function.entry, op.text, op.refusal});
  }
  return result;
}

}  // namespace

std::vector<IsaGroup> modelled_groups() { return isa::table().groups(); }

std::vector<KernelSurvey> survey(std::span<const std::byte> file) {
  std::vector<KernelSurvey> surveys;
  for (const std::vector<std::byte>& code_object : code_objects_in(file)) {
    Memory memory;
    Module module(code_object, memory);
    for (const KernelInfo& kernel : module.kernels()) surveys.push_back(survey_of(kernel, module.program()));
    for (const KernelInfo& function : module.functions()) surveys.push_back(survey_of(function, module.program()));
  }
  return surveys;
}

}  // namespace mxv::emulator
