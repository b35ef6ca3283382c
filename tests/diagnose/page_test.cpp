#include "diagnose/page.hpp"

#include <gmock/gmock.h>

#include "testing/testing.hpp"

namespace mxv::diagnose {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMarkup = "</pre><img src=x onerror='alert(1)'>";

Page page_with_one_wrong_output(std::size_t rows, std::size_t cols) {
  Section section{.heading = kMarkup, .text = kMarkup, .command = kMarkup};
  section.diagnosis.causes = {{{kMarkup}, kMarkup, kMarkup}};
  section.diagnosis.errors = ErrorMap(rows, cols);
  section.diagnosis.errors(1, 2) = Cell::wrong;
  section.diagnosis.layouts = {{kMarkup, 2, {126, 127, 0, 125}, {0, 3, -1, 1}, 2}};
  section.expected = section.actual = {rows, cols, reference::to_bf16(1.5F)};
  section.actual(1, 2) = reference::to_bf16(-3.0F);
  return {kMarkup, Tone::bad, kMarkup, kMarkup, {section}};
}

TEST(Page, TextStaysTextAndNothingIsFetched) {
  const std::string html = render_html(page_with_one_wrong_output(4, 4));
  EXPECT_THAT(html, Not(HasSubstr("<img")));
  EXPECT_THAT(html, HasSubstr("&#60;img"));
  EXPECT_THAT(html, Not(HasSubstr("://")));
}

TEST(Page, AHugeMapIsPooled) {
  const std::string html = render_html(page_with_one_wrong_output(2048, 2048));
  EXPECT_LT(html.size(), 2'000'000U);
  EXPECT_THAT(html, HasSubstr("the worst of 2 by 2"));
}

/// Works the page as a user would, and leaves what it saw in the title.
constexpr const char* kUser = R"(<script>
const [map, layout] = document.querySelectorAll("figure");
const redPixels = () => {
  const canvas = map.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, at) => at % 4 == 0 && value > 200 && data[at + 1] < 50).length;
};
const point = (figure, row, col) => {
  const canvas = figure.querySelector("canvas");
  const { left, top } = canvas.getBoundingClientRect();
  const [clientX, clientY] = [left + LEFT + (col + 0.5) * LARGEST_CELL, top + TOP + (row + 0.5) * LARGEST_CELL];
  canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
  return figure.querySelector("output").value;
};
const whole = redPixels();
for (let click = 0; click < 9; click++) map.querySelector("button").click();
document.title = [`shows=${whole > 0}`, `grows=${redPixels() > 20 * whole}`, point(map, 1, 2), point(layout, 0, 1)].join("|");
</script>)";

TEST(Page, ZoomsAndReadsOutValuesInChromium) {
  if (testing::run_program({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "needs chromium";
  const testing::TempDir folder;
  const auto file = folder.write("page.html", render_html(page_with_one_wrong_output(128, 3072)) + kUser);
  const testing::ProgramResult browser = testing::run_program(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
       "--user-data-dir=" + (folder / "profile").string(), "--dump-dom", "file://" + file.string()});
  const std::string title = browser.out.substr(0, browser.out.find("</title>"));
  EXPECT_THAT(title, HasSubstr("shows=true|grows=true|")) << browser.err;
  EXPECT_THAT(title, HasSubstr("Row 1, column 2: wrong; expected 1.5 (0x3fc0), actual -3 (0xc040)"));
  EXPECT_THAT(title, HasSubstr("offset 1, byte 127, from row 1, column 1"));
}

}  // namespace
}  // namespace mxv::diagnose
