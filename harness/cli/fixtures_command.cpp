#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/contract_flags.hpp"
#include "cli/subcommands.hpp"
#include "operations/stored/compare.hpp"
#include "operations/stored/selection.hpp"
#include "operations/stored/verify.hpp"
#include "support/find_by_name.hpp"

namespace mxv::cli {
namespace {

using operations::StoredCase;

struct FolderOptions {
  std::string folder;
  unsigned threads = 0;

  void add_to(CLI::App& parser) {
    parser.add_option("DIR", folder, "The folder of fixtures")->required();
    parser.add_option("--threads", threads, "Default: one for each core");
  }
};

Action define_generate(CLI::App& parser) {
  struct Options : FolderOptions {
    operations::Selection selection;
    unsigned pad_byte = selection.pad_byte;
  };
  const auto options = std::make_shared<Options>();
  options->add_to(parser);
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    parser.add_option(flag, list, help)->allow_extra_args(false)->delimiter(',');
  };
  add_list("--shape", options->selection.shapes,
           "MxNxK, or sizes by name. This and the next four may be repeated; those four take `all`");
  add_list("--values", options->selection.values, "A value class. Default: those that `check` uses");
  add_list("--convention", options->selection.conventions, "Default: aiter");
  add_list("--scale-layout", options->selection.scale_layouts, "Default: aiter_e8m0_shuffle");
  add_list("--weight-layout", options->selection.weight_layouts, "Default: aiter_weight_16x16");
  parser.add_option("--operation", options->selection.operation, "gemm (default), quant or moe")->type_name("NAME");
  add_format_flags(parser, options->selection.contract);
  parser.add_option("--seed", options->selection.seed)->capture_default_str();
  parser.add_option("--pad-byte", options->pad_byte, "Fills the padding of shuffled scales")
      ->check(CLI::Range(0, 255))
      ->capture_default_str();
  return [options] {
    options->selection.pad_byte = options->pad_byte;
    operations::generate_fixtures(options->folder, operations::cases_for(options->selection), options->threads);
    fmt::print("Wrote {} cases to {}\n", operations::read_manifest(options->folder).size(), options->folder);
    return Exit::passed;
  };
}

Action define_verify(CLI::App& parser) {
  const auto options = std::make_shared<FolderOptions>();
  options->add_to(parser);
  return [options] {
    const std::vector<StoredCase> entries = operations::read_manifest(options->folder);
    std::size_t wrong = 0;
    for (const StoredCase& entry : entries) {
      const std::vector<std::string> faults = operations::verify(entry, options->threads);
      for (const std::string& fault : faults) fmt::print("{}\n", fault);
      if (!faults.empty()) ++wrong;
    }
    fmt::print("{} of {} cases match the model\n", entries.size() - wrong, entries.size());
    return wrong == 0 ? Exit::passed : Exit::wrong;
  };
}

/// True if the output is right.
bool print_judgement(const StoredCase& stored, operations::Output output, unsigned threads, unsigned bf16_partials) {
  constexpr std::size_t kMostListed = 8;
  operations::Contract contract = stored.operation->contract;
  contract.bf16_partials = bf16_partials;
  const auto operation = make_operation(stored.operation->name, contract, stored.operation->forms);
  const operations::Inputs inputs = load_inputs(stored, *operation);
  const operations::Answer answer = operation->expect(inputs, {.threads = threads});
  const std::vector outputs{std::move(output)};
  const operations::Marking marking = answer.mark(outputs);
  const std::size_t count = marking.rows * marking.cols;
  std::size_t wrong = 0;
  std::string listed;
  for (std::size_t index = 0; index < count && !marking.plainly_right; ++index) {
    const auto [row, col] = std::pair(index / marking.cols, index % marking.cols);
    if (marking.at(row, col).cell != diagnose::Cell::right && wrong++ < kMostListed)
      listed += "  " + marking.describe(row, col) + '\n';
  }
  fmt::print("{}: {}; {:.0f}% judged with d = 0{}; rtol = atol = 0.01 would {} it\n{}", stored.name,
             wrong == 0 ? "right" : fmt::format("{} of {} outputs WRONG", wrong, count),
             100.0 * static_cast<double>(marking.judged_exactly) / static_cast<double>(count),
             marking.judged == count ? "" : fmt::format(", {} not judged", count - marking.judged),
             marking.is_close == true ? "accept" : "reject", listed);
  return wrong == 0;
}

Action define_compare(CLI::App& parser) {
  struct Options : FolderOptions {
    std::string outputs, only;
    unsigned bf16_partials = 0;
  };
  const auto options = std::make_shared<Options>();
  options->add_to(parser);
  parser
      .add_option("OUTPUTS", options->outputs,
                  "A folder with one file for each case, or a file with one tensor for each, named as the cases are")
      ->required();
  parser.add_option("--case", options->only, "Judge this case alone; OUTPUTS may then be any FILE or FILE:NAME");
  parser.add_option("--bf16-partials", options->bf16_partials, "Allow for this many partial sums added in bf16");
  return [options] {
    std::vector<StoredCase> entries = operations::read_manifest(options->folder);
    if (!options->only.empty())
      entries = {find_by_name(entries, options->only, "case", [](const StoredCase& entry) { return entry.name; })};
    std::size_t wrong = 0;
    std::size_t missing = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (auto output = read_output(entries[i], options->outputs, entries.size() == 1)) {
        wrong += print_judgement(entries[i], std::move(*output), options->threads, options->bf16_partials) ? 0 : 1;
      } else {
        fmt::print("{}: NOT CHECKED, as there is no output of that name\n", entries[i].name);
        ++missing;
      }
    }
    fmt::print("{} right, {} wrong, {} not checked\n", entries.size() - wrong - missing, wrong, missing);
    return wrong > 0 ? Exit::wrong : missing > 0 ? Exit::unchecked : Exit::passed;
  };
}

Action define_fixtures(CLI::App& parser) {
  return define_subcommands(
      parser, {
                  {"generate", "Writes inputs, intermediates, exact results and allowed errors",
                   "mxverify fixtures generate golden --convention torchao_floor --shape 64x256x512", define_generate},
                  {"verify", "Recomputes every tensor, and names any element that is off",
                   "mxverify fixtures verify golden", define_verify},
                  {"compare", "Judges outputs that were computed elsewhere",
                   "mxverify fixtures compare golden outputs.pt", define_compare},
              });
}

const Command kFixtures("fixtures", "Writes golden files, and checks them or judges outputs against them",
                        "mxverify fixtures generate golden", define_fixtures);

}  // namespace
}  // namespace mxv::cli
