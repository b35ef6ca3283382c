#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "io/source.hpp"

namespace mxv::io {

/// One object of a pickle, as inert data. A call is recorded and never made.
struct PickleNode {
  enum class Kind {
    other,       ///< None, a float or a very large integer.
    integer,     ///< Booleans too.
    text,        ///< Bytes too.
    sequence,    ///< A tuple, list or set: `items`.
    dictionary,  ///< `items` holds a key, its value, the next key, and so on.
    global,      ///< `text` is "module.name".
    call,        ///< `callee` applied to `arguments`. It may then get `items` like a dictionary, and a `state`.
    persistent,  ///< A reference, `arguments`, to data outside the pickle.
  };

  Kind kind = Kind::other;
  std::int64_t integer = 0;
  std::string text;
  std::vector<PickleNode*> items;
  PickleNode* callee = nullptr;
  PickleNode* arguments = nullptr;
  PickleNode* state = nullptr;
};

/// Nodes may be shared, and may form cycles.
struct Pickle {
  std::deque<PickleNode> nodes;
  const PickleNode* root = nullptr;
};

/// Reads protocols 2 to 5. Throws InputError for anything malformed.
Pickle parse_pickle(const Source& source);

}  // namespace mxv::io
