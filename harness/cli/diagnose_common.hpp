#pragma once

#include <fmt/core.h>

#include "cli/tensor_options.hpp"
#include "diagnose/json.hpp"
#include "diagnose/page.hpp"
#include "support/atomic_file.hpp"
#include "support/error.hpp"

// What the subcommands of `diagnose` share.

namespace mxv::cli {

/// Prints a diagnosis, and writes the files that were asked for.
struct Reports {
  std::string json;
  std::string html;

  void add_to(CLI::App& parser) {
    parser.add_option("--json", json, "Write the diagnosis as JSON")->type_name("FILE");
    parser.add_option("--html", html, "Write a page with a zoomable error map")->type_name("FILE");
  }

  /// Says what was guessed about an input, and keeps the reports from replacing it.
  template <class Operand>
  Operand guard(Operand operand) const {
    if (!json.empty() && json == html) throw InputError("two reports would go to " + json);
    acknowledge(operand.origin, json);
    acknowledge({operand.origin.files}, html);
    return operand;
  }

  template <class Diagnosis>
  Exit deliver(const Diagnosis& diagnosis, const char* command, const std::string& inputs,
               diagnose::Section section = {}) const {
    const Palette palette = Palette::of(stdout);
    const bool right = diagnosis.as_expected;
    const char* verdict = right ? "Match" : "Mismatch";
    fmt::print("{}\n\n{} {}\n", palette.paint(Style::dim, printable(inputs)),
               palette.paint(right ? Style::green : Style::red, fmt::format("{}.", verdict)), wrap(diagnosis.summary));
    fmt::print("{}", diagnose::explain(diagnosis, palette));
    if (diagnose::count_wrong(diagnosis.errors) > 0)
      fmt::print("\n{}", diagnose::draw_damage(diagnosis.errors, palette));

    if (!json.empty()) write_file_atomically(json, diagnose::to_json(diagnosis));
    if (!html.empty()) {
      section.tone = right ? diagnose::Tone::good : diagnose::Tone::bad;
      section.heading = right ? "As expected" : diagnosis.cause().value_or("No named cause");
      section.text = inputs;
      section.diagnosis = diagnosis;
      write_file_atomically(
          html,
          diagnose::render_html(
              {fmt::format("mxverify diagnose {}", command), section.tone, verdict, diagnosis.summary, {section}}));
    }
    return right ? Exit::passed : Exit::wrong;
  }
};

inline std::string describe(const char* role, const std::string& text, const io::Operand& operand) {
  return fmt::format("{:9}{}: {} {}", role, text, io::to_string(operand.shape), name_of(operand.dtype));
}

inline std::string describe(const char* role, const std::string& text, const diagnose::StoredMatrix& matrix) {
  return fmt::format("{:9}{}: {}x{} {}, codes taken as {} and scales as {}", role, text, matrix.rows, matrix.k,
                     matrix.format->name, matrix.data_layout->name, matrix.scale_layout->name);
}

inline std::vector<std::uint8_t> copy_of(const io::Bytes& bytes) { return {bytes.u8().begin(), bytes.u8().end()}; }

inline diagnose::StoredMatrix as_stored(const io::QuantizedOperand& operand, const QuantizedOptions& options) {
  diagnose::StoredMatrix stored = diagnose::store(operand.matrix, reference::find_layout(options.weight_layout),
                                                  reference::find_layout(options.scale_layout));
  // Only the file knows what the padding held.
  if (operand.stored_scale.span.size() == stored.scale.size()) stored.scale = copy_of(operand.stored_scale);
  return stored;
}

Action define_diagnose_moe(CLI::App& parser);

}  // namespace mxv::cli
