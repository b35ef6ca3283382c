#pragma once

#include <filesystem>

#include "io/tensor_file.hpp"
#include "operations/cases.hpp"

// A fixture folder holds manifest.json and one safetensors file for each case (docs/fixtures.md). A saved failing case
// is such a folder with one case.

namespace mxv::operations {

/// One case of a manifest.
struct StoredCase {
  std::shared_ptr<const Operation> operation;
  Recipe recipe;
  std::string name;
  std::filesystem::path file;
  std::string sha256;
  bool generated = false;     ///< Whether the recipe alone gives the inputs. A saved case may have been simplified.
  std::string metadata_json;  ///< What `save_case` was given, or "null".
};

/// A saved case holds what the kernel gave too, under each output's name and this.
inline constexpr std::string_view kActualSuffix = "_actual";

/// Writes one case for each of `cases`, which need only an operation and a recipe. Throws InputError, before it writes
/// anything, if one does not fit or the folder has a manifest.json of another kind.
void generate_fixtures(const std::filesystem::path& folder, std::vector<StoredCase> cases, unsigned threads = 0);

/// Writes `folder`, which appears whole or not at all. `metadata_json` is any JSON value. `actual` may be empty.
void save_case(const std::filesystem::path& folder, std::shared_ptr<const Operation> operation, const Inputs& inputs,
               std::string metadata_json, const std::vector<Output>& actual = {});

/// `path` is the folder, its manifest, or one of its case files, which gives that case alone. Throws InputError if the
/// manifest is missing, malformed, empty or of a newer version.
std::vector<StoredCase> read_manifest(const std::filesystem::path& path);

/// The manifest that `read_manifest` reads for `path`, and every file that it lists.
std::vector<std::string> files_of(const std::filesystem::path& path);

/// The inputs that `operation` needs, which may be another than the case's. Throws InputError if the file does not
/// match its checksum, or lacks one of them.
Inputs load_inputs(const StoredCase& stored, const Operation& operation);
/// The same from an open file, with no look at the checksum.
Inputs inputs_in(const io::TensorFile& file, const Operation& operation, Recipe recipe);

/// A large saved case goes without the sums, which are three doubles an output.
Answer answer_to_store(const StoredCase& stored, const Inputs& inputs, unsigned threads);
/// Inputs and results, in the order in which they are computed. They borrow from the arguments.
std::vector<io::NamedTensor> case_tensors(const Operation& operation, const Inputs& inputs, const Answer& answer);

}  // namespace mxv::operations
