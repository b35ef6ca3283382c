#include "support/terminal.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>

namespace mxv {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class Colour : public ::testing::Test {
 protected:
  void SetUp() override {
    unsetenv("NO_COLOR");
    unsetenv("FORCE_COLOR");
    setenv("TERM", "xterm", 1);
  }

  File file_{std::tmpfile(), std::fclose};
  File terminal_{fdopen(posix_openpt(O_RDWR | O_NOCTTY), "w"), std::fclose};
};

TEST_F(Colour, GoesToTerminalsOnly) {
  ASSERT_TRUE(terminal_);
  EXPECT_EQ(Palette::of(terminal_.get()).paint(Style::red, "x"), "\x1b[31mx\x1b[0m");
  EXPECT_EQ(Palette::of(file_.get()).paint(Style::red, "x"), "x");
  setenv("TERM", "dumb", 1);
  EXPECT_FALSE(Palette::of(terminal_.get()).coloured());
}

TEST_F(Colour, NoColorBeatsEverything) {
  ASSERT_TRUE(terminal_);
  setenv("FORCE_COLOR", "1", 1);
  EXPECT_TRUE(Palette::of(file_.get()).coloured());
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(Palette::of(file_.get()).coloured());
  EXPECT_FALSE(Palette::of(terminal_.get()).coloured());
}

TEST(Terminal, SpellsOutControlCharacters) { EXPECT_EQ(printable("a\x1b[2J\r\n\tb"), "a\\x1b[2J\\x0d\n\tb"); }

TEST(Terminal, WrapsAtSpaces) { EXPECT_EQ(wrap("one two three four", "  ", 12), "one two\n  three four"); }

TEST(Terminal, GroupsDigits) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(1002003), "1,002,003");
}

}  // namespace
}  // namespace mxv
