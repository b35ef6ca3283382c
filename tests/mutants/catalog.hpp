// Faults and harmless changes in the source of the gfx950 variants, read from patches/*.txt:
//
//   # Scale rule             the class of all that follows
//   ## floor-rule            starts a mutant
//   fault: TEXT              what it does wrong; a control has none
//   harmless: TEXT           why it cannot change a result, and so must pass
//   cause: NAME              the cause that the report must name, if any
//   base: NAME               an earlier mutant to start from, with its variant
//   variant: NAME            `fused` unless given
//   formats: A B OUTPUT      in place of a variant, the kernel that `mxverify new` writes; each line makes a mutant
//   suite: deep              if the default suite is not meant to kill it
//   @ tile/quantize.hpp      the file of the edits that follow
//   - old text               must occur exactly once; any run of white space matches any other
//   + new text               both may take several lines
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mxv::testing {

struct Edit {
  std::filesystem::path file;
  std::string old_text;
  std::string new_text;
};

struct SourceMutant {
  std::string name;
  std::string fault_class;
  std::string fault;
  std::string harmless;
  std::string variant = "fused";
  /// Of A, B and the output; empty for a variant.
  std::vector<std::string> formats;
  bool needs_deep_suite = false;
  std::vector<Edit> edits;
  std::string cause;

  bool is_control() const { return fault.empty(); }
  bool must_die() const { return harmless.empty(); }
};

/// Throws std::runtime_error for a line that it does not understand.
std::vector<SourceMutant> read_source_mutants();

/// Throws std::runtime_error unless the old text occurs exactly once.
std::string edited(std::string source, const Edit& edit);

/// The mutant's variant with its entry points, as one self-contained HIP file.
std::string mutated_source(const SourceMutant& mutant);

}  // namespace mxv::testing
