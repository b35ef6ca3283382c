#include "operations/stored/compare.hpp"

#include <fmt/core.h>

#include "io/context.hpp"
#include "io/locate.hpp"

namespace mxv::operations {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> find_file(const StoredCase& entry, const fs::path& folder) {
  std::optional<std::string> found;
  for (const char* ending : {".safetensors", ".npy", ".npz", ".pt", ".bin"}) {
    const fs::path file = folder / (entry.name + ending);
    if (!fs::exists(file)) continue;
    if (found) throw InputError(fmt::format("both {} and {} could be the output; remove one", *found, file.string()));
    found = file.string();
  }
  return found;
}

std::optional<std::string> find_output(const StoredCase& entry, const std::string& outputs, bool only_case,
                                       const io::RawFormat& raw) {
  if (fs::is_directory(outputs)) return find_file(entry, outputs);
  const io::Location location = io::locate(outputs, raw);
  for (const std::string& name : {entry.name, entry.name + "." + entry.operation->operands.back().name}) {
    if (location.name.empty() && location.file.find(name) != nullptr) return fmt::format("{}:{}", outputs, name);
  }
  const bool named_for_case = location.file.path.stem() == entry.name;
  return only_case || named_for_case ? std::optional(outputs) : std::nullopt;
}

}  // namespace

std::optional<Output> read_output(const StoredCase& stored, const std::string& outputs, bool only_case) {
  const Operation& operation = *stored.operation;
  if (std::ranges::count(operation.operands, Role::output, &Operand::role) != 1)
    throw InputError(
        fmt::format("{} has several outputs; `mxverify diagnose {}` judges those", stored.name, operation.name));
  const Operand& operand = operation.operands.back();
  const io::Dims shape = operand.shape(stored.recipe.sizes);
  const io::RawFormat raw{operand.dtype, shape};
  const auto text = find_output(stored, outputs, only_case, raw);
  if (!text) return std::nullopt;
  // A saved case's own `c` is the model's answer, and passing that would say nothing.
  const std::string actual = operand.name + std::string(kActualSuffix);
  const std::string name = io::locate(*text, raw).file.find(actual) != nullptr ? actual : operand.name;
  const io::Operand read = (operand.dtype == io::DType::bf16 ? io::read_bf16 : io::read_values)({*text, raw}, name);
  const bool fits = io::element_count(read.shape) == io::element_count(shape) &&
                    (read.shape.size() == 1 || read.shape.back() == shape.back());
  if (!fits || read.dtype != operand.dtype) {
    throw InputError(fmt::format("{}: the output is {} {}, but the case's is {} {}", *text, name_of(read.dtype),
                                 io::to_string(read.shape), name_of(operand.dtype), io::to_string(shape)));
  }
  const Array values{read.dtype, shape, read.bytes.u8(), std::make_shared<io::Operand>(read)};
  return Output{values, values, {}, [](std::size_t, std::size_t) { return false; }};
}

}  // namespace mxv::operations
