#pragma once

#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/place.hpp"
#include "findings/finding.hpp"

namespace mxv::sanitizer {

using namespace emulator;

/// A finding whose places have not been put into words yet.
struct Note {
  FindingKind kind = FindingKind::crash;
  Severity severity = Severity::error;
  Place at;
  /// A second party, and the words that introduce it.
  Place other;
  std::string_view other_role;
  std::string text;
  /// One missing wait spoils many uses, so all such notes of a kind in a kernel make one finding.
  bool from_a_wait = false;

  std::string site() const;
  Finding to_finding() const;
};

/// The notes of one slot in one pass: the first for each instruction.
class Log {
 public:
  /// `describe` gives the text, and is called only if the note is new.
  template <class Describe>
  void add(Note note, Describe describe) {
    ++attempts_;
    if (!seen_.insert(key_of(note)).second) return;
    note.text = describe();
    notes_.push_back(std::move(note));
  }

  void add(const Note& note) {
    add(note, [&] { return note.text; });
  }

  bool has(const Note& note) const { return seen_.contains(key_of(note)); }
  /// Counts the calls of `add`, whether or not the note was new.
  uint64_t attempts() const { return attempts_; }
  void clear();

  /// The notes of all slots, one for each site, in an order that does not depend on which slot ran what.
  static std::vector<Finding> merge(std::span<const Log* const> logs);

 private:
  using Key = std::tuple<uint32_t, uint32_t, Severity, FindingKind>;
  static Key key_of(const Note& note) { return {note.at.op, note.other.op, note.severity, note.kind}; }

  std::set<Key> seen_;
  std::vector<Note> notes_;
  uint64_t attempts_ = 0;
};

}  // namespace mxv::sanitizer
