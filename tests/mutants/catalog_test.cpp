#include "mutants/catalog.hpp"

#include <gtest/gtest.h>

#include <set>

namespace mxv::testing {
namespace {

TEST(SourceMutants, AnEditIgnoresLayoutAndMustMatchOnce) {
  EXPECT_EQ(edited("f(a,\n    b);", {"file", "a, b", "b, a"}), "f(b, a);");
  EXPECT_THROW(edited("a + a", {"file", "a", "b"}), std::runtime_error);
  EXPECT_THROW(edited("a + a", {"file", "c", "b"}), std::runtime_error);
}

TEST(SourceMutants, EveryPatchStillAppliesAndChangesSomethingOfItsOwn) {
  std::set<std::string> names;
  std::set<std::string> sources;
  for (const SourceMutant& mutant : read_source_mutants()) {
    SCOPED_TRACE(mutant.name);
    EXPECT_TRUE(names.insert(mutant.name).second);
    EXPECT_FALSE(mutant.edits.empty() && mutant.formats.empty());
    EXPECT_FALSE(mutant.fault.empty() && mutant.harmless.empty());
    EXPECT_NO_THROW(EXPECT_TRUE(sources.insert(mutated_source(mutant)).second));
  }
  EXPECT_GT(names.size(), 100U);
}

}  // namespace
}  // namespace mxv::testing
