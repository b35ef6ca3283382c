#include "diagnose/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "page_assets.hpp"

namespace mxv::diagnose {
namespace {

/// A larger map is pooled, so that the page stays a few megabytes.
constexpr std::size_t kMostCells = 1 << 20;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : printable(text)) {
    if (std::string_view("<>&\"'").find(character) == std::string_view::npos) {
      result += character;
    } else {
      result += fmt::format("&#{};", static_cast<int>(character));
    }
  }
  return result;
}

template <class T>
std::string base64(std::span<const T> values) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::span<const std::byte> bytes = std::as_bytes(values);
  std::string text;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const unsigned next = bit / 8 + 1 < bytes.size() ? std::to_integer<unsigned>(bytes[bit / 8 + 1]) : 0;
    text += kDigits[(std::to_integer<unsigned>(bytes[bit / 8]) << 8 | next) >> (10 - bit % 8) & 63];
  }
  return text;
}

const char* class_of(Tone tone) {
  constexpr std::array kClasses{"good", "warning", "bad"};
  return kClasses[static_cast<std::size_t>(tone)];
}

std::string figure(std::string_view caption, const std::string& attributes) {
  return fmt::format(
      "<figure {}><figcaption><span>{}</span><button title=\"Zoom in\">+</button>"
      "<button title=\"Zoom out\">&minus;</button><button>Fit</button></figcaption><canvas></canvas>"
      "<div class=\"legend\"></div><output>Point at a cell, scroll to zoom, drag to move.</output></figure>\n",
      attributes, escaped(caption));
}

std::string error_figure(const Section& section) {
  const ErrorMap& errors = section.diagnosis.errors;
  std::size_t row_step = 1;
  std::size_t col_step = 1;
  const auto rows = [&] { return (errors.rows() + row_step - 1) / row_step; };
  const auto cols = [&] { return (errors.cols() + col_step - 1) / col_step; };
  while (rows() * cols() > kMostCells) (rows() > cols() ? row_step : col_step) *= 2;
  ErrorMap pooled(rows(), cols());
  for (std::size_t row = 0; row < errors.rows(); ++row) {
    for (std::size_t col = 0; col < errors.cols(); ++col) {
      Cell& cell = pooled(row / row_step, col / col_step);
      cell = std::max(cell, errors(row, col));
    }
  }
  std::string attributes = fmt::format(R"(data-cols="{}" data-row-step="{}" data-col-step="{}" data-cells="{}")",
                                       cols(), row_step, col_step, base64(pooled.view().flat()));
  std::string caption = fmt::format("Error map, {} by {}", errors.rows(), errors.cols());
  if (pooled.size() < errors.size()) {
    caption += fmt::format(" (a cell is the worst of {} by {})", row_step, col_step);
  } else if (section.expected.size() == errors.size() && section.actual.size() == errors.size()) {
    attributes += fmt::format(R"( data-expected="{}" data-actual="{}")", base64(section.expected.flat()),
                              base64(section.actual.flat()));
  }
  return figure(caption, attributes);
}

std::string layout_figure(const LayoutPicture& picture) {
  const std::vector<std::int32_t> sources(picture.sources.begin(), picture.sources.end());
  return figure(picture.caption,
                fmt::format(R"(data-cols="{}" data-source-width="{}" data-bytes="{}" data-sources="{}")", picture.width,
                            picture.source_width, base64(std::span(picture.bytes)), base64(std::span(sources))));
}

std::string render(const Section& section) {
  const Diagnosis& diagnosis = section.diagnosis;
  std::string html =
      fmt::format("<section class=\"{}\"><h2>{}</h2>\n", class_of(section.tone), escaped(section.heading));
  if (!section.text.empty()) html += fmt::format("<pre>{}</pre>\n", escaped(section.text));
  html += "<dl>";
  for (const Paragraph& paragraph : paragraphs(diagnosis)) {
    const std::string body = escaped(paragraph.text);
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", paragraph.label,
                        paragraph.is_table() ? "<pre>" + body + "</pre>" : body);
  }
  if (!section.command.empty())
    html += fmt::format("<dt>Repeat</dt><dd><code>{}</code></dd>\n", escaped(section.command));
  html += "</dl>";
  if (count_wrong(diagnosis.errors) > 0) html += error_figure(section);
  html += "<div class=\"pictures\">";
  for (const LayoutPicture& picture : diagnosis.layouts) html += layout_figure(picture);
  return html + "</div></section>\n";
}

}  // namespace

std::string render_html(const Page& page) {
  std::string sections;
  for (const Section& section : page.sections) sections += render(section);
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title>\n<style>\n{1}</style></head>\n<body>\n"
      "<h1 class=\"{2}\"><span "
      "class=\"verdict\">{3}</span>{0}</h1>\n<p>{4}</p>\n{5}<script>\n{6}</script></body></html>\n",
      escaped(page.title), kPageStyle, class_of(page.tone), escaped(page.verdict), escaped(page.summary), sections,
      kPageScript);
}

}  // namespace mxv::diagnose
