#include "operations/stored/store.hpp"

#include <fmt/core.h>

#include "io/context.hpp"
#include "operations/stored/manifest.hpp"
#include "operations/stored/sha256.hpp"
#include "support/atomic_file.hpp"
#include "support/scratch_folder.hpp"

namespace mxv::operations {
namespace {

namespace fs = std::filesystem;

/// Says whatever is not the default.
std::string name_for(const StoredCase& stored) {
  const Recipe& recipe = stored.recipe;
  const Contract& contract = stored.operation->contract;
  std::string name = fmt::format("{}{}-{}", stored.operation->name == "gemm" ? "" : stored.operation->name + "-",
                                 recipe.values, to_string(recipe.sizes));
  std::erase(name, '=');
  std::ranges::replace(name, ',', '_');
  for (const auto& [member, prefix] : {std::pair(&Contract::convention, ""),
                                       {&Contract::scale_layout, "scale_"},
                                       {&Contract::weight_layout, "weight_"},
                                       {&Contract::a_format, "a_"},
                                       {&Contract::b_format, "b_"},
                                       {&Contract::output_type, "to_"}}) {
    if (contract.*member != Contract().*member) name += fmt::format("-{}{}", prefix, contract.*member);
  }
  if (recipe.seed != 0) name += fmt::format("-seed{}", recipe.seed);
  if (recipe.pad_byte != Recipe().pad_byte) name += fmt::format("-pad{}", recipe.pad_byte);
  return name;
}

bool names_one_case(const fs::path& path) { return path.extension() == ".safetensors" && !fs::is_directory(path); }

fs::path manifest_of(const fs::path& path) {
  if (names_one_case(path)) return path.parent_path() / kManifestName;
  return fs::is_directory(path) ? path / kManifestName : path;
}

void require_replaceable(const fs::path& folder) {
  if (fs::exists(folder / kManifestName))
    io::about("will not replace a file of another kind", [&] { return read_manifest(folder); });
}

void write_case(const fs::path& folder, StoredCase& stored, const Inputs& inputs, unsigned threads,
                const std::vector<Output>& actual = {}) {
  const Answer answer = answer_to_store(stored, inputs, threads);
  std::vector<io::NamedTensor> tensors = case_tensors(*stored.operation, inputs, answer);
  auto output = actual.begin();
  for (const Operand& operand : stored.operation->operands) {
    if (operand.role == Role::output && output != actual.end())
      tensors.push_back({operand.name + std::string(kActualSuffix), output++->stored.tensor()});
  }
  stored.name = name_for(stored);
  stored.file = folder / (stored.name + ".safetensors");
  io::write_tensor_file(stored.file, tensors);
  stored.sha256 = sha256_of(stored.file);
}

}  // namespace

Answer answer_to_store(const StoredCase& stored, const Inputs& inputs, unsigned threads) {
  constexpr std::size_t kMostSavedSums = 1 << 18;
  const Operation& operation = *stored.operation;
  const std::size_t outputs = io::element_count(operation.operands.back().shape(stored.recipe.sizes));
  return operation.expect(inputs, {.threads = threads, .keep_sums = stored.generated || outputs <= kMostSavedSums});
}

std::vector<io::NamedTensor> case_tensors(const Operation& operation, const Inputs& inputs, const Answer& answer) {
  std::vector<io::NamedTensor> tensors;
  for (const Operand& operand : operation.operands) {
    if (operand.role != Role::output) tensors.push_back({operand.name, inputs[operand.name].tensor()});
  }
  for (auto& [name, tensor] : answer.tensors()) tensors.push_back({name, tensor});
  return tensors;
}

void generate_fixtures(const fs::path& folder, std::vector<StoredCase> cases, unsigned threads) {
  constexpr double kBytesPerOutput = 64;  // Its interval and sums, and their copies in the file's order.
  std::set<std::string> names;
  std::erase_if(cases, [&](const StoredCase& stored) { return !names.insert(name_for(stored)).second; });
  for (const StoredCase& stored : cases) {
    require_fit(*stored.operation, stored.recipe.sizes);
    require_memory_for(*stored.operation, stored.recipe.sizes, kBytesPerOutput);
  }
  require_replaceable(folder);
  fs::create_directories(folder);
  for (StoredCase& stored : cases) {
    stored.generated = true;
    write_case(folder, stored, generate(*stored.operation, stored.recipe), threads);
  }
  write_file_atomically(folder / kManifestName, encode_manifest(cases));
}

void save_case(const fs::path& folder, std::shared_ptr<const Operation> operation, const Inputs& inputs,
               std::string metadata_json, const std::vector<Output>& actual) {
  require_replaceable(folder);
  const fs::path parent = fs::absolute(folder).parent_path();
  fs::create_directories(parent);
  const ScratchFolder scratch(parent);
  const fs::path draft = fs::exists(folder) ? folder : scratch.path() / "case";
  fs::create_directory(draft);
  StoredCase stored{
      .operation = std::move(operation), .recipe = inputs.recipe, .metadata_json = std::move(metadata_json)};
  write_case(draft, stored, inputs, 1, actual);
  write_file_atomically(draft / kManifestName, encode_manifest({stored}));
  // Another run may just have saved the same case.
  std::error_code taken;
  fs::rename(draft, folder, taken);
  if (!fs::exists(folder)) throw fs::filesystem_error("cannot save the case", folder, taken);
}

std::vector<StoredCase> read_manifest(const fs::path& path) {
  const fs::path manifest = manifest_of(path);
  std::vector<StoredCase> cases =
      io::about(manifest.string(), [&] { return parse_manifest(io::Source::of_file(manifest)); });
  if (names_one_case(path))
    std::erase_if(cases, [&](const StoredCase& stored) { return stored.file != path.filename(); });
  if (cases.empty()) throw InputError(fmt::format("{} does not list {}", manifest.string(), path.filename().string()));
  for (StoredCase& stored : cases) stored.file = manifest.parent_path() / stored.file;
  return cases;
}

std::vector<std::string> files_of(const fs::path& path) {
  std::vector<std::string> files{manifest_of(path)};
  for (const StoredCase& stored : read_manifest(manifest_of(path))) files.push_back(stored.file);
  return files;
}

Inputs inputs_in(const io::TensorFile& file, const Operation& operation, Recipe recipe) {
  recipe.sizes = sizes_for(operation, recipe.sizes);
  Inputs inputs{recipe};
  for (const Operand& operand : operation.operands) {
    const std::string& name =
        file.find(operand.name) != nullptr || operand.stored_as.empty() ? operand.name : operand.stored_as;
    if (operand.role == Role::output || (file.find(name) == nullptr && !operand.laid_out_from.empty())) continue;
    const io::Tensor tensor = file.tensor(name);
    const io::Dims shape = stored_shape(operand, recipe.sizes);
    if (tensor.dtype() != operand.dtype || tensor.shape() != shape) {
      throw InputError(fmt::format("tensor {} is {} {}, but the manifest makes it {} {}", name, name_of(tensor.dtype()),
                                   io::to_string(tensor.shape()), name_of(operand.dtype), io::to_string(shape)));
    }
    const io::Bytes bytes = tensor.dense_bytes();
    inputs.arrays[operand.name] =
        Array::of(operand.dtype, reference::Matrix<std::uint8_t>({bytes.u8().data(), 1, bytes.span.size()}));
  }
  lay_out(operation, inputs);
  return inputs;
}

Inputs load_inputs(const StoredCase& stored, const Operation& operation) {
  if (sha256_of(stored.file) != stored.sha256) {
    throw InputError(fmt::format("{}: its SHA-256 is not the manifest's; `mxverify fixtures verify` says what differs",
                                 stored.file.string()));
  }
  const io::TensorFile file = io::open_tensor_file(stored.file);
  return io::about(stored.file.string(), [&] { return inputs_in(file, operation, stored.recipe); });
}

}  // namespace mxv::operations
