#include "operations/stored/store.hpp"

#include <gmock/gmock.h>

#include "io/tensor_file.hpp"
#include "operations/stored/selection.hpp"
#include "operations/stored/sha256.hpp"
#include "operations/stored/verify.hpp"
#include "reference/each_cpu_path.hpp"
#include "support/error.hpp"
#include "testing/testing.hpp"

namespace mxv::operations {
namespace {

namespace fs = std::filesystem;
using namespace mxv::testing;
using ::testing::HasSubstr;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

reference::Matrix<reference::Bf16> stored_matrix(const StoredCase& stored, std::string_view name) {
  const io::Tensor tensor = io::open_tensor_file(stored.file).tensor(name);
  return reference::Matrix<reference::Bf16>({reinterpret_cast<const reference::Bf16*>(tensor.dense_bytes().span.data()),
                                             tensor.shape()[0], tensor.shape()[1]});
}

class FixtureFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    run({"generate", "golden", "--shape", "3x16x64", "--values", "ties", "--values", "wide"}, 0);
    entries_ = read_manifest(folder_ / "golden");
  }
  std::string run(std::vector<std::string> arguments, int status) const {
    arguments.insert(arguments.begin(), "fixtures");
    const ProgramResult result = run_mxverify(arguments, folder_.path());
    EXPECT_EQ(result.status, status) << result.out << result.err;
    return result.out + result.err;
  }

  TempDir folder_;
  std::vector<StoredCase> entries_;
};

TEST(CommittedFixtures, AreWhatGenerateWritesOnEveryPathAndThreadCount) {
  const fs::path committed = source_dir() / "fixtures";
  unsigned threads = 0;
  on_each_cpu_path([&] {
    const TempDir fresh;
    generate_fixtures(fresh.path(), cases_for({}), ++threads);
    std::uintmax_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(fresh.path())) {
      EXPECT_EQ(sha256_of(file), sha256_of(committed / file.path().filename()))
          << file << ": if that is meant, raise kFixtureVersion and generate them again";
      bytes += file.file_size();
    }
    EXPECT_LT(bytes, 5'000'000);
    const auto is_file = [](const fs::directory_entry& each) { return each.is_regular_file(); };
    EXPECT_EQ(std::distance(fs::directory_iterator(fresh.path()), {}),
              std::ranges::count_if(fs::directory_iterator(committed), is_file));
  });
}

TEST(Sha256, GivesTheStandardsExample) {
  EXPECT_EQ(sha256(std::as_bytes(std::span("abc", 3))),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Selection, DefaultShapesFitEveryLayout) {
  const auto recipes = cases_for({.values = {"normal"}, .scale_layouts = {"all"}, .weight_layouts = {"all"}});
  EXPECT_GT(recipes.size(), 200);
  EXPECT_TRUE(std::ranges::all_of(
      recipes, [](const StoredCase& each) { return misfit_of(*each.operation, each.recipe.sizes).empty(); }));
}

TEST(SavedCase, KeepsItsOwnValuesAndMetadata) {
  const TempDir folder;
  const auto gemm = make_operation("gemm", {}, {"a", "b_shuffle", "b_scale_sh", "c"});
  const Inputs inputs = generate(*gemm, {{2, 16, 64}, "nonfinite", ~0ULL, 127});
  save_case(folder / "case", gemm, inputs, R"({"target":"a \"b\".hip"})");
  const StoredCase stored = read_manifest(folder / "case").at(0);
  EXPECT_EQ(stored.metadata_json, R"({"target":"a \"b\".hip"})");
  EXPECT_EQ(read_manifest(stored.file).at(0).name, stored.name);
  const Inputs loaded = load_inputs(stored, *gemm);
  EXPECT_EQ(loaded.recipe, inputs.recipe);
  for (const auto& [name, array] : inputs.arrays)
    EXPECT_TRUE(std::ranges::equal(loaded[name].bytes, array.bytes)) << name;
  EXPECT_THAT(verify(stored), ::testing::IsEmpty());
}

TEST_F(FixtureFolder, OtherFormatsAndOperationsVerifyToo) {
  const std::vector<std::string> flags[] = {
      {"--a-format", "mxfp8_e4m3", "--b-format", "mxfp6_e2m3", "--output-type", "f32"},
      {"--a-format", "f16"},
      {"--operation", "quant", "--a-format", "mxfp8_e5m2"}};
  for (std::vector<std::string> arguments : flags) {
    fs::remove_all(folder_ / "other");
    arguments.insert(arguments.begin(), {"generate", "other", "--shape", "3x16x128"});
    run(arguments, 0);
    EXPECT_THAT(read_text(folder_ / "other/manifest.json"), HasSubstr(R"("version": 2)"));
    run({"verify", "other"}, 0);
  }
}

TEST_F(FixtureFolder, VerifyNamesTheElementInAnyTensorEvenUnderAMendedChecksum) {
  EXPECT_THAT(run({"verify", "golden"}, 0), HasSubstr("2 of 2"));
  StoredCase entry = entries_[1];
  fs::copy(entry.file, folder_ / "original.safetensors");
  const io::TensorFile original = io::open_tensor_file(folder_ / "original.safetensors");
  for (const io::TensorEntry& victim : original.entries) {
    std::string bytes(victim.load().dense_bytes().text());
    bytes[(victim.shape[1] + 1) * size_of(victim.dtype)] ^= 1;
    std::vector<io::NamedTensor> tensors{
        {victim.name, io::Tensor::borrow(victim.dtype, victim.shape, std::span(bytes))}};
    for (const io::TensorEntry& other : original.entries) {
      if (other.name != victim.name) tensors.push_back({other.name, other.load()});
    }
    io::write_tensor_file(entry.file, tensors);
    entry.sha256 = sha256_of(entry.file);
    EXPECT_THAT(verify(entry), ::testing::ElementsAre(
                                   HasSubstr("wide-3x16x64.safetensors: tensor " + victim.name + " element [1, 1]")));
  }
  EXPECT_THAT(run({"verify", "golden"}, 1), HasSubstr("SHA-256"));
  EXPECT_THROW(load_inputs(entries_[1], *entries_[1].operation), InputError);
  fs::remove(entry.file);
  EXPECT_THAT(run({"verify", "golden"}, 1), HasSubstr("No such file"));
}

TEST_F(FixtureFolder, AManifestThatIsNewerOrForeignIsRefusedAndKept) {
  const std::string manifest = read_text(folder_ / "golden/manifest.json");
  folder_.write("golden/manifest.json", replaced(manifest, "\"version\": 1", "\"version\": 3"));
  EXPECT_THAT(run({"verify", "golden"}, 2), HasSubstr("version 3"));
  folder_.write("golden/manifest.json", replaced(manifest, R"("file": ")", R"("file": "../)"));
  EXPECT_THAT(run({"verify", "golden"}, 2), HasSubstr("plain file name"));
  folder_.write("golden/manifest.json", "{}");
  EXPECT_THAT(run({"generate", "golden"}, 2), HasSubstr("will not replace"));
  EXPECT_EQ(read_text(folder_ / "golden/manifest.json"), "{}");
}

TEST_F(FixtureFolder, CompareJudgesOutputsAndNeverPassesAMissingOne) {
  auto ties = stored_matrix(entries_[0], "c");
  const auto wide = stored_matrix(entries_[1], "c_highest");
  const auto tensor = [](const auto& c) { return io::Tensor::borrow(io::DType::bf16, {3, 16}, c.flat()); };
  fs::create_directory(folder_ / "outputs");
  io::write_tensor_file(folder_ / "outputs/ties-3x16x64.npy", {{"c", tensor(ties)}});
  EXPECT_THAT(run({"compare", "golden", "outputs"}, 3), HasSubstr("wide-3x16x64: NOT CHECKED"));
  folder_.write("outputs/wide-3x16x64.bin", tensor(wide).dense_bytes().text());
  run({"compare", "golden", "outputs"}, 0);
  ties(2, 5).bits ^= 1;
  io::write_tensor_file(folder_ / "all.npz", {{"ties-3x16x64", tensor(ties)}, {"wide-3x16x64.c", tensor(wide)}});
  EXPECT_THAT(run({"compare", "golden", "all.npz"}, 1), HasSubstr("C[2, 5]"));
  run({"compare", "golden", "all.npz:wide-3x16x64.c", "--case", "wide-3x16x64"}, 0);
}

}  // namespace
}  // namespace mxv::operations
