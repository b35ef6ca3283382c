#include "mutants/catalog.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>

#include "support/shell.hpp"
#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> after(const std::string& line, std::string_view prefix) {
  return line.starts_with(prefix) ? std::optional(line.substr(prefix.size())) : std::nullopt;
}

class Reader {
 public:
  void read(const std::string& line) {
    if (const auto title = after(line, "# ")) {
      fault_class_ = *title;
    } else if (const auto name = after(line, "## ")) {
      mutants.push_back({*name, fault_class_});
    } else if (!line.empty() && (mutants.empty() || !(read_field(line) || read_edit(line)))) {
      throw std::runtime_error("cannot understand this line of a patch: " + line);
    }
    in_old_text_ = line.starts_with('-');
  }

  std::vector<SourceMutant> mutants;

 private:
  bool read_field(const std::string& line) {
    SourceMutant& mutant = mutants.back();
    if (const auto fault = after(line, "fault: ")) {
      mutant.fault = *fault;
    } else if (const auto reason = after(line, "harmless: ")) {
      mutant.harmless = *reason;
    } else if (const auto cause = after(line, "cause: ")) {
      mutant.cause = *cause;
    } else if (const auto variant = after(line, "variant: ")) {
      mutant.variant = *variant;
    } else if (const auto name = after(line, "base: ")) {
      const auto base = std::ranges::find(mutants, *name, &SourceMutant::name);
      if (base == mutants.end()) return false;
      mutant.variant = base->variant;
      mutant.edits = base->edits;
      mutant.formats = base->formats;
    } else if (const auto formats = after(line, "formats: ")) {
      std::ranges::copy(split_words(*formats), std::back_inserter(mutant.formats));
    } else if (line == "suite: deep") {
      mutant.needs_deep_suite = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_edit(const std::string& line) {
    std::vector<Edit>& edits = mutants.back().edits;
    if (const auto file = after(line, "@ ")) {
      file_ = *file;
    } else if (const auto old_text = after(line, "- ")) {
      if (!in_old_text_) edits.push_back({file_});
      edits.back().old_text += (in_old_text_ ? "\n" : "") + *old_text;
    } else if (line.starts_with('+') && !edits.empty()) {
      edits.back().new_text += (in_old_text_ ? "" : "\n") + after(line, "+ ").value_or("");
    } else {
      return false;
    }
    return true;
  }

  std::string fault_class_;
  fs::path file_;
  bool in_old_text_ = false;
};

bool is_space(char character) { return std::isspace(static_cast<unsigned char>(character)) != 0; }

/// Where a match of `pattern` that starts at `position` ends.
std::optional<std::size_t> match_end(std::string_view source, std::size_t position, std::string_view pattern) {
  for (std::size_t index = 0; index < pattern.size();) {
    if (position == source.size()) return std::nullopt;
    if (is_space(pattern[index]) && is_space(source[position])) {
      while (index < pattern.size() && is_space(pattern[index])) ++index;
      while (position < source.size() && is_space(source[position])) ++position;
    } else if (pattern[index++] != source[position++]) {
      return std::nullopt;
    }
  }
  return position;
}

fs::path kernels_dir() { return source_dir() / "kernels" / "gfx950"; }

/// Appends an edited file, with the kernels' own headers in place of their #include lines.
void append_file(std::string& out, const fs::path& file, const SourceMutant& mutant, std::set<fs::path>& included) {
  if (!included.insert(file).second) return;
  std::string source = read_text(kernels_dir() / file);
  for (const Edit& edit : mutant.edits) {
    if (edit.file == file) source = edited(source, edit);
  }
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (const auto header = after(line, "#include \"kernels/gfx950/")) {
      append_file(out, header->substr(0, header->find('"')), mutant, included);
    } else if (line != "#pragma once") {
      out.append(line).append("\n");
    }
  }
}

std::string mutated_starter(const SourceMutant& mutant) {
  const TempDir folder;
  run_mxverify(
      {"new", "--a-format", mutant.formats[0], "--b-format", mutant.formats[1], "--output-type", mutant.formats[2]},
      folder.path());
  std::string source = read_text(folder / "kernel.hip");
  for (const Edit& edit : mutant.edits) source = edited(source, edit);
  return source;
}

}  // namespace

std::vector<SourceMutant> read_source_mutants() {
  const fs::directory_iterator folder(source_dir() / "tests" / "mutants" / "patches");
  Reader reader;
  for (const fs::path& file : std::set<fs::path>(begin(folder), end(folder))) {
    std::istringstream lines(read_text(file));
    for (std::string line; std::getline(lines, line);) reader.read(line);
  }
  std::vector<SourceMutant> mutants;
  for (const SourceMutant& read : reader.mutants) {
    if (read.formats.empty()) mutants.push_back(read);
    for (auto three = read.formats.begin(); read.formats.end() - three >= 3; three += 3) {
      SourceMutant& mutant = mutants.emplace_back(read);
      mutant.formats = {three, three + 3};
      mutant.name += "-" + three[0] + "-" + three[1];
    }
  }
  return mutants;
}

std::string edited(std::string source, const Edit& edit) {
  std::vector<std::pair<std::size_t, std::size_t>> matches;
  for (std::size_t start = 0; start < source.size(); ++start) {
    if (const auto end = match_end(source, start, edit.old_text)) matches.emplace_back(start, *end - start);
  }
  if (matches.size() != 1) {
    throw std::runtime_error(edit.file.string() + " holds this " + std::to_string(matches.size()) +
                             " times, not once: " + edit.old_text);
  }
  return source.replace(matches[0].first, matches[0].second, edit.new_text);
}

std::string mutated_source(const SourceMutant& mutant) {
  if (!mutant.formats.empty()) return mutated_starter(mutant);
  std::string identifier = mutant.variant;
  std::ranges::replace(identifier, '-', '_');
  std::string source = "#define MXV_VARIANT " + identifier + "_variant\n";
  std::set<fs::path> included;
  const bool is_moe = mutant.variant == "moe";
  append_file(source, is_moe ? "moe/layer.hip" : "variants/" + mutant.variant + ".hip", mutant, included);
  if (!is_moe) append_file(source, "adapters/gemm.cpp", mutant, included);
  const fs::path own_adapter = "adapters/" + mutant.variant + ".cpp";
  if (exists(kernels_dir() / own_adapter)) append_file(source, own_adapter, mutant, included);
  for (const Edit& edit : mutant.edits) {
    if (!included.contains(edit.file))
      throw std::runtime_error(edit.file.string() + " is no part of " + mutant.variant);
  }
  return source;
}

}  // namespace mxv::testing
