// What `check` and `conformance` read: tables of shapes, known failures, the values of options, and recordings.

#include "check/arguments.hpp"
#include "check/known_failures.hpp"
#include "check/shape_table.hpp"
#include "conformance/recording.hpp"
#include "fuzz/fuzz.hpp"
#include "support/shell.hpp"
#include "testing/testing.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  static const testing::TempDir folder;
  const auto file = folder.write("input", input);
  may_refuse([&] { check::read_shape_table(file); });
  may_refuse([&] { const check::KnownFailures known(file); });
  may_refuse([&] { conformance::read_recording(file); });
  may_refuse([&] { check::parse_shard(input); });
  may_refuse([&] { check::parse_seconds(input); });
  may_refuse([&] { check::parse_bytes(input); });
  may_refuse([&] { split_words(input); });
}
