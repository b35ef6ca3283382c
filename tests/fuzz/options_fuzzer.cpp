// What `check`, `run` and `conformance` read: tables of shapes, known failures, the values of options, the logs of
// processes, and recordings.

#include "check/entry.hpp"
#include "cli/parsing/arguments.hpp"
#include "cli/parsing/shape_table.hpp"
#include "conformance/recording.hpp"
#include "fuzz/fuzz.hpp"
#include "report/known_failures.hpp"
#include "run/gather.hpp"
#include "support/shell.hpp"
#include "testing/testing.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  using namespace cli;
  static const testing::TempDir folder;
  const auto file = folder.write("input.jsonl", input);
  may_refuse([&] { read_shape_table(file); });
  may_refuse([&] { report::read_known_failures(file); });
  may_refuse([&] { conformance::read_recording(file); });
  may_refuse([&] { operations::parse_sizes(input); });
  may_refuse([&] { check::definition_for(parse_names(input), true); });
  may_refuse([&] {
    run::Report report;
    run::gather(folder.path(), report);
  });
  may_refuse([&] { parse_shard(input); });
  may_refuse([&] { parse_seconds(input); });
  may_refuse([&] { parse_bytes(input); });
  may_refuse([&] { split_words(input); });
}
