#include "toolchain/build_cache.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>
#include <set>
#include <sstream>

#include "support/atomic_file.hpp"
#include "support/process.hpp"
#include "support/read_file.hpp"
#include "support/scratch_folder.hpp"
#include "support/shell.hpp"
#include "toolchain/both_sides.hpp"
#include "toolchain/cache_folder.hpp"

// For each command and source text, KEY.inputs lists the files that the last build read. A hash of their contents then
// names the library, and KEY.inputs holds the library's own hash too, so that a damaged one is built again.
// An empty KEY.failed says that a build has failed.

namespace mxv::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsToBuild = 1200;

std::string hash_of(std::string_view text) {
  std::array<std::uint64_t, 4> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return fmt::format("{:016x}{:016x}", digest[0], digest[1]);
}

/// It is read in pieces, since a precompiled header has megabytes.
std::string hash_of_file(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 64 << 10> piece;
  std::string hashes;
  while (stream.read(piece.data(), piece.size()).gcount() > 0)
    hashes += hash_of({piece.data(), static_cast<std::size_t>(stream.gcount())});
  return hash_of(hashes);
}

fs::path builds_dir() {
  fs::path folder = cache_dir() / kBuildsFolder;
  fs::create_directories(folder);
  return folder;
}

std::string key_of(const BuildRequest& request) {
  const std::vector<std::string>& command = request.command;
  const fs::path compiler = fs::canonical(find_program(command.at(0)).value_or(command[0]));
  std::ostringstream text;
  text << compiler << fs::file_size(compiler) << ' ' << fs::last_write_time(compiler).time_since_epoch().count();
  for (const std::string& word : command) {
    text << '\0' << word;
    // Further flags, sources and objects are not among the headers that the compiler lists.
    const std::size_t start = word.starts_with("--config=") ? word.find('=') + 1 : word.starts_with('@') ? 1 : 0;
    const fs::path named = request.folder / word.substr(start);
    if (std::error_code ignored; word != command[0] && fs::is_regular_file(named, ignored)) text << read_file(named);
  }
  for (const std::string& word : request.prelude_command) text << '\0' << word;
  for (const char* name : kSearchVariables) text << '\0' << environment_value(name).value_or("");
  text << '\0' << request.folder << request.source << read_file(request.source);
  return hash_of(text.view());
}

/// The prerequisites in a compiler's Make rules.
std::set<std::string> parse_make_rules(const std::string& rules) {
  std::set<std::string> files;
  std::string word;
  for (std::size_t i = 0; i <= rules.size(); ++i) {
    const char c = i < rules.size() ? rules[i] : '\n';
    const char next = i + 1 < rules.size() ? rules[i + 1] : '\0';
    if ((c == '\\' && (next == ' ' || next == '#')) || (c == '$' && next == '$')) {
      word += rules[++i];
    } else if (c == ' ' || c == '\n' || c == '\t' || (c == '\\' && next == '\n')) {
      if (!word.empty() && !word.ends_with(':')) files.insert(word);
      word.clear();
    } else {
      word += c;
    }
  }
  return files;
}

/// The lines of clang's list of headers, in which a backslash escapes the next character.
std::set<std::string> parse_header_list(const std::string& list) {
  std::set<std::string> files;
  std::string file;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '\n') {
      files.insert(std::exchange(file, {}));
    } else {
      file += list[list[i] == '\\' ? ++i : i];
    }
  }
  return files;
}

/// The whole command but for its output. It writes what the compiler reads to `record`.
std::vector<std::string> command_for(const BuildRequest& request, const fs::path& record) {
  std::vector<std::string> words = request.command;
  if (request.language == Language::cuda) {
    words.insert(words.end(), {"-MD", "-MF", record});
  } else {
    // With -MD, clang would leave out the headers that only device code includes.
    words.insert(words.end(), {"-Xclang=-sys-header-deps", "-Xclang=-header-include-file", "-Xclang=" + record.string(),
                               "-x", "hip"});
  }
  if (!request.epilogue.empty()) words.emplace_back("-include");
  words.push_back(request.source);
  if (!request.epilogue.empty()) words.push_back(request.epilogue);
  return words;
}

std::set<std::string> inputs_in(const fs::path& record, const BuildRequest& request) {
  std::set<std::string> inputs =
      (request.language == Language::cuda ? parse_make_rules : parse_header_list)(read_file(record));
  if (!inputs.empty()) inputs.insert(request.source);
  if (!inputs.empty() && !request.epilogue.empty()) inputs.insert(request.epilogue);
  return inputs;
}

std::string library_name(const std::string& key, const std::set<std::string>& inputs, const fs::path& folder) {
  std::string hashes = key;
  for (const std::string& input : inputs) hashes += hash_of_file(folder / input);
  return hash_of(hashes) + ".so";
}

/// Whether the list can be trusted to say what went into the library. A file saved during the build may not have.
bool are_settled(const std::set<std::string>& inputs, const fs::path& folder, fs::file_time_type start) {
  return !inputs.empty() && std::ranges::all_of(inputs, [&](const std::string& input) {
    std::error_code error;
    const auto written = fs::last_write_time(folder / input, error);
    return !error && (written <= start || written > fs::file_time_type::clock::now());
  });
}

BuildResult find_entry(const BuildRequest& request) {
  const fs::path folder = builds_dir();
  const std::string key = key_of(request);
  std::ifstream list(folder / (key + ".inputs"));
  std::string library_hash;
  if (!std::getline(list, library_hash)) return {};
  std::set<std::string> inputs;
  for (std::string line; std::getline(list, line);) inputs.insert(line);
  fs::path library = folder / library_name(key, inputs, request.folder);
  if (hash_of_file(library) != library_hash) return {};
  std::error_code ignored;
  fs::last_write_time(library, fs::file_time_type::clock::now(), ignored);
  return {.library = library, .inputs = inputs};
}

/// `preludes` are for the host and for the device, or none. No input was read before `start`.
BuildResult make_entry(const BuildRequest& request, const std::vector<BuildResult>& preludes,
                       fs::file_time_type start) {
  const fs::path folder = builds_dir();
  const ScratchFolder scratch(folder);
  const std::string key = key_of(request);
  const fs::path built = scratch.path() / "kernel.so";
  const fs::path record = scratch.path() / "inputs";
  ProcessOptions compiler{command_for(request, record), {"TMPDIR=" + scratch.path().string()}, request.folder};
  std::vector<std::string>& command = compiler.command;
  ProcessResult result;
  if (preludes.empty()) {
    command.insert(command.end(), {"-o", built});
    result = run_process(compiler, kSecondsToBuild);
  } else {
    // The cache has compared the contents of the headers. clang would go by their dates.
    command.insert(command.end(), {"-Xarch_host", "-Wp,-include-pch," + preludes[0].library.string(), "-Xarch_device",
                                   "-Wp,-include-pch," + preludes[1].library.string(), "-Xclang=-fno-validate-pch"});
    result = compile_both_sides_at_once(compiler, built, kSecondsToBuild);
  }
  if (result.timed_out) return {.errors = "the compiler did not finish"};
  if (!result.status.succeeded() || !fs::exists(built)) {
    const std::ofstream mark(folder / (key + ".failed"));
    return {.errors = result.output.empty() ? "the compiler " + result.status.describe() + " and left no library"
                                            : result.output};
  }

  std::set<std::string> inputs = inputs_in(record, request);
  for (const BuildResult& prelude : preludes) inputs.insert(prelude.inputs.begin(), prelude.inputs.end());
  std::string list = hash_of_file(built);
  const bool is_reusable = are_settled(inputs, request.folder, start);
  const fs::path library = folder / (is_reusable ? library_name(key, inputs, request.folder) : list + ".so");
  fs::rename(built, library);
  if (is_reusable) {
    for (const std::string& input : inputs) list += '\n' + input;
    write_file_atomically(folder / (key + ".inputs"), list);
  }
  return {.library = library, .inputs = inputs};
}

BuildResult prelude_for(const BuildRequest& request, const std::string& side) {
  BuildRequest prelude{request.prelude_command, Language::hip, "/dev/null", "/"};
  // If it held dates, `#pragma once` would not know a header that had only been touched.
  prelude.command.insert(prelude.command.end(), {"--cuda-" + side + "-only", "-S", "-Xclang=-emit-pch",
                                                 "-Xclang=-fno-pch-timestamp", "-fpch-instantiate-templates"});
  const BuildResult found = find_entry(prelude);
  return found.library.empty() ? make_entry(prelude, {}, fs::file_time_type::clock::now()) : found;
}

}  // namespace

fs::path find_cached(const BuildRequest& request) { return find_entry(request).library; }

bool has_failed_before(const BuildRequest& request) { return fs::exists(builds_dir() / (key_of(request) + ".failed")); }

BuildResult build(const BuildRequest& request) {
  const auto start = fs::file_time_type::clock::now();
  std::vector<BuildResult> preludes;
  if (!request.prelude_command.empty()) {
    auto device = std::async(std::launch::async, prelude_for, std::cref(request), "device");
    preludes = {prelude_for(request, "host"), device.get()};
    if (preludes[0].library.empty() || preludes[1].library.empty()) preludes.clear();
  }
  return make_entry(request, preludes, start);
}

}  // namespace mxv::toolchain
