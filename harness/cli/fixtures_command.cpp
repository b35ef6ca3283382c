#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/subcommands.hpp"
#include "fixtures/compare.hpp"
#include "fixtures/selection.hpp"
#include "fixtures/verify.hpp"
#include "support/find_by_name.hpp"

namespace mxv::cli {
namespace {

using fixtures::Entry;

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
    fixtures::Selection selection;
    unsigned pad_byte = selection.pad_byte;
  };
  const auto options = std::make_shared<Options>();
  options->add_to(parser);
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    parser.add_option(flag, list, help)->allow_extra_args(false)->delimiter(',');
  };
  add_list("--shape", options->selection.shapes,
           "MxNxK. This and the next four may be repeated; those four take `all`");
  add_list("--values", options->selection.values, "A value class. Default: those that `check` uses");
  add_list("--convention", options->selection.conventions, "Default: aiter");
  add_list("--scale-layout", options->selection.scale_layouts, "Default: aiter_e8m0_shuffle");
  add_list("--weight-layout", options->selection.weight_layouts, "Default: aiter_weight_16x16");
  parser.add_option("--seed", options->selection.seed)->capture_default_str();
  parser.add_option("--pad-byte", options->pad_byte, "Fills the padding of shuffled scales")
      ->check(CLI::Range(0, 255))
      ->capture_default_str();
  return [options] {
    options->selection.pad_byte = options->pad_byte;
    fixtures::generate_fixtures(options->folder, fixtures::recipes_for(options->selection), options->threads);
    fmt::print("Wrote {} cases to {}\n", fixtures::read_manifest(options->folder).size(), options->folder);
    return Exit::passed;
  };
}

Action define_verify(CLI::App& parser) {
  const auto options = std::make_shared<FolderOptions>();
  options->add_to(parser);
  return [options] {
    const std::vector<Entry> entries = fixtures::read_manifest(options->folder);
    std::size_t wrong = 0;
    for (const Entry& entry : entries) {
      const std::vector<std::string> faults = fixtures::verify(entry, options->threads);
      for (const std::string& fault : faults) fmt::print("{}\n", fault);
      if (!faults.empty()) ++wrong;
    }
    fmt::print("{} of {} cases match the model\n", entries.size() - wrong, entries.size());
    return wrong == 0 ? Exit::passed : Exit::wrong;
  };
}

void print_judgement(const std::string& name, const reference::Judgement& judgement) {
  fmt::print("{}: {}; {:.0f}% judged with d = 0{}; rtol = atol = 0.01 would {} it\n", name,
             judgement.passed() ? "right" : fmt::format("{} of {} outputs WRONG", judgement.wrong, judgement.outputs),
             100 * judgement.exact_share(),
             judgement.excused == 0 ? "" : fmt::format(", {} not judged", judgement.excused),
             judgement.leaderboard_accepts() ? "accept" : "reject");
  for (const auto& [row, col, actual, allowed] : judgement.first_wrong) {
    const std::string wanted = allowed.lowest == allowed.highest
                                   ? fmt::format("{}", to_float(allowed.nearest))
                                   : fmt::format("{} to {}", to_float(allowed.lowest), to_float(allowed.highest));
    fmt::print("  c[{}, {}] is {}, but should be {}\n", row, col, to_float(actual), wanted);
  }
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
    std::vector<Entry> entries = fixtures::read_manifest(options->folder);
    if (!options->only.empty())
      entries = {find_by_name(entries, options->only, "case", [](const Entry& entry) { return entry.name; })};
    const auto judgements = fixtures::compare(entries, options->outputs,
                                              {.threads = options->threads, .bf16_partials = options->bf16_partials});
    std::size_t wrong = 0;
    std::size_t missing = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (judgements[i]) {
        print_judgement(entries[i].name, *judgements[i]);
        wrong += judgements[i]->passed() ? 0 : 1;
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

const Command command("fixtures", "Writes golden files, and checks them or judges outputs against them",
                      "mxverify fixtures generate golden", define_fixtures);

}  // namespace
}  // namespace mxv::cli
