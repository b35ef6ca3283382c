#include "operations/stored/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "io/context.hpp"
#include "operations/stored/sha256.hpp"

namespace mxv::operations {
namespace {

using io::DType;

std::string show(DType dtype, const std::byte* element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  if (dtype == DType::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (dtype == DType::bf16)
    return fmt::format("{} (0x{:04x})", to_float(reference::Bf16{static_cast<std::uint16_t>(bits)}), bits);
  return fmt::format("0x{:02x}", bits);
}

std::optional<std::string> difference(const io::TensorEntry* stored, const io::Tensor& model) {
  if (stored == nullptr) return "is missing";
  if (stored->dtype != model.dtype() || stored->shape != model.shape()) {
    return fmt::format("is {} {}, but should be {} {}", name_of(stored->dtype), io::to_string(stored->shape),
                       name_of(model.dtype()), io::to_string(model.shape()));
  }
  const io::Bytes got = stored->load().dense_bytes();
  const io::Bytes want = model.dense_bytes();
  const std::size_t size = size_of(model.dtype());
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < want.span.size() / size; ++i) {
    if (std::memcmp(&got.span[i * size], &want.span[i * size], size) != 0 && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  const std::size_t cols = model.shape().back();
  return fmt::format("element [{}, {}] (index {}) is {}, but the model gives {}; {} of {} differ", first / cols,
                     first % cols, first, show(model.dtype(), &got.span[first * size]),
                     show(model.dtype(), &want.span[first * size]), count, want.span.size() / size);
}

/// A generated case starts from its recipe, and a saved one from its inputs.
Inputs recomputed(const StoredCase& entry, const io::TensorFile& file) {
  const Operation& operation = *entry.operation;
  // Reading first also keeps a damaged manifest from asking for more memory than the file is worth.
  Inputs inputs = inputs_in(file, operation, entry.recipe);
  if (entry.generated) return generate(operation, entry.recipe);
  std::erase_if(inputs.arrays, [&](const auto& each) { return !operation.operand(each.first)->laid_out_from.empty(); });
  lay_out(operation, inputs);
  return inputs;
}

std::vector<std::string> faults_in(const StoredCase& entry, const io::TensorFile& file, unsigned threads) {
  const Inputs inputs = recomputed(entry, file);
  const Answer answer = answer_to_store(entry, inputs, threads);
  const std::vector<io::NamedTensor> model = case_tensors(*entry.operation, inputs, answer);
  std::vector<std::string> faults;
  for (const auto& [name, tensor] : model) {
    if (const auto fault = difference(file.find(name), tensor))
      faults.push_back(fmt::format("tensor {} {}", name, *fault));
  }
  // A case that was saved from a golden one may still hold B before quantising.
  const auto is_extra = [&](const std::string& name) {
    return name.ends_with(kActualSuffix) || (name == "b" && !entry.generated);
  };
  for (const io::TensorEntry& stored : file.entries) {
    if (!is_extra(stored.name) && std::ranges::find(model, stored.name, &io::NamedTensor::name) == model.end()) {
      faults.push_back(fmt::format("tensor {} does not belong in it", io::printable_name(stored.name)));
    }
  }
  if (sha256_of(entry.file) != entry.sha256) faults.emplace_back("its SHA-256 is not the manifest's");
  return faults;
}

}  // namespace

std::vector<std::string> verify(const StoredCase& entry, unsigned threads) {
  try {
    const io::TensorFile file = io::open_tensor_file(entry.file);
    std::vector<std::string> faults = io::about(entry.file.string(), [&] { return faults_in(entry, file, threads); });
    for (std::string& fault : faults) fault = fmt::format("{}: {}", entry.file.string(), fault);
    return faults;
  } catch (const InputError& error) {
    return {error.what()};
  }
}

}  // namespace mxv::operations
