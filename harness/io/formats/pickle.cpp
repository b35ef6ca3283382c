#include "io/formats/pickle.hpp"

#include <fmt/core.h>

#include <map>

#include "io/formats/cursor.hpp"
#include "support/error.hpp"

namespace mxv::io {
namespace {

using Kind = PickleNode::Kind;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr std::size_t kMostBytes = 100'000'000;
constexpr std::size_t kMostInstructions = 2'000'000;

// The names follow Python's pickletools.
// clang-format off
enum class Op : uint8_t {
  mark = '(', stop = '.', pop_top = '0', pop_mark = '1', dup = '2', binbytes = 'B', short_binbytes = 'C', binfloat = 'G',
  binint = 'J', binint1 = 'K', binint2 = 'M', none = 'N', binpersid = 'Q', reduce = 'R', binstring = 'T',
  short_binstring = 'U', binunicode = 'X', empty_list = ']', empty_tuple = ')', empty_dict = '}', append = 'a',
  build = 'b', global = 'c', appends = 'e', binget = 'h', long_binget = 'j', binput = 'q', long_binput = 'r',
  setitem = 's', tuple = 't', setitems = 'u', proto = 0x80, newobj = 0x81, tuple1 = 0x85, tuple2 = 0x86, tuple3 = 0x87,
  newtrue = 0x88, newfalse = 0x89, long1 = 0x8A, long4 = 0x8B, short_binunicode = 0x8C, binunicode8 = 0x8D,
  binbytes8 = 0x8E, empty_set = 0x8F, additems = 0x90, frozenset = 0x91, newobj_ex = 0x92, stack_global = 0x93,
  memoize = 0x94, frame = 0x95, bytearray8 = 0x96,
};
// clang-format on

class Parser {
 public:
  explicit Parser(const Source& source) : cursor_(source) {}

  Pickle parse() && {
    for (std::size_t count = 0; count < kMostInstructions; ++count) {
      const auto op = cursor_.read<Op>();
      if (op == Op::stop) {
        pickle_.root = pop();
        return std::move(pickle_);
      }
      step(op);
    }
    throw InputError(fmt::format("it is past the limit of {} instructions", kMostInstructions));
  }

 private:
  [[noreturn]] void fail() const { throw InputError(fmt::format("it is damaged at byte {}", cursor_.position())); }

  void push(PickleNode node) { stack_.push_back(&pickle_.nodes.emplace_back(std::move(node))); }
  void push_text(std::size_t size) { push({.kind = Kind::text, .text = std::string(cursor_.take(size))}); }
  void push_integer(std::int64_t value) { push({.kind = Kind::integer, .integer = value}); }
  void push_sequence(std::vector<PickleNode*> items) { push({.kind = Kind::sequence, .items = std::move(items)}); }

  void push_long(std::size_t size) {
    const std::string_view bytes = cursor_.take(size);
    if (size > sizeof(std::int64_t)) return push({});
    std::int64_t value = size > 0 && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(&value));
    push_integer(value);
  }

  void push_global(std::string_view module, std::string_view name) {
    constexpr std::size_t kMostName = 128;
    push({.kind = Kind::global, .text = fmt::format("{}.{}", module.substr(0, kMostName), name.substr(0, kMostName))});
  }

  void push_call() {
    const auto operands = pop(2);
    push({.kind = Kind::call, .callee = operands[0], .arguments = operands[1]});
  }

  PickleNode* top() const {
    if (stack_.empty()) fail();
    return stack_.back();
  }

  std::vector<PickleNode*> pop(std::size_t count) {
    if (count > stack_.size()) fail();
    std::vector<PickleNode*> popped(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  PickleNode* pop() { return pop(1).front(); }

  std::vector<PickleNode*> pop_to_mark() {
    if (marks_.empty()) fail();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void add_to_top(const std::vector<PickleNode*>& items) {
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void recall(std::size_t index) {
    const auto found = memo_.find(index);
    if (found == memo_.end()) fail();
    stack_.push_back(found->second);
  }
  void remember(std::size_t index) { memo_[index] = top(); }

  std::string read_line() {
    std::string line;
    for (char c = cursor_.read<char>(); c != '\n'; c = cursor_.read<char>()) line += c;
    return line;
  }

  void step(Op op);

  Cursor cursor_;
  Pickle pickle_;
  std::vector<PickleNode*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, PickleNode*> memo_;
};

void Parser::step(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case proto: return cursor_.skip(1);
    case frame: return cursor_.skip(8);
    case mark: return marks_.push_back(stack_.size());
    case pop_top: pop(); return;
    case pop_mark: pop_to_mark(); return;
    case dup: return stack_.push_back(top());

    case none: return push({});
    case binfloat: cursor_.skip(8); return push({});
    case newtrue: return push_integer(1);
    case newfalse: return push_integer(0);
    case binint: return push_integer(cursor_.read<std::int32_t>());
    case binint1: return push_integer(cursor_.read<uint8_t>());
    case binint2: return push_integer(cursor_.read<uint16_t>());
    case long1: return push_long(cursor_.read<uint8_t>());
    case long4: return push_long(cursor_.read<uint32_t>());
    case short_binbytes: case short_binstring: case short_binunicode: return push_text(cursor_.read<uint8_t>());
    case binbytes: case binstring: case binunicode: return push_text(cursor_.read<uint32_t>());
    case binbytes8: case binunicode8: case bytearray8: return push_text(cursor_.read<uint64_t>());

    case empty_list: case empty_tuple: case empty_set: return push_sequence({});
    case tuple1: return push_sequence(pop(1));
    case tuple2: return push_sequence(pop(2));
    case tuple3: return push_sequence(pop(3));
    case tuple: case frozenset: return push_sequence(pop_to_mark());
    case empty_dict: return push({.kind = Kind::dictionary});
    case append: return add_to_top(pop(1));
    case setitem: return add_to_top(pop(2));
    case appends: case additems: case setitems: return add_to_top(pop_to_mark());

    case binput: return remember(cursor_.read<uint8_t>());
    case long_binput: return remember(cursor_.read<uint32_t>());
    case memoize: return remember(memo_.size());
    case binget: return recall(cursor_.read<uint8_t>());
    case long_binget: return recall(cursor_.read<uint32_t>());

    case global: { const std::string module = read_line(); return push_global(module, read_line()); }
    case stack_global: { const auto names = pop(2); return push_global(names[0]->text, names[1]->text); }
    case reduce: case newobj: return push_call();
    case newobj_ex: pop(); return push_call();
    case build: { PickleNode* state = pop(); top()->state = state; return; }
    case binpersid: return push({.kind = Kind::persistent, .arguments = pop()});
    case stop: break;
  }
  // clang-format on
  throw InputError(fmt::format("byte {} is 0x{:02x}, which is no instruction that torch.save writes",
                               cursor_.position() - 1, static_cast<int>(op)));
}

}  // namespace

Pickle parse_pickle(const Source& source) {
  if (source.size() > kMostBytes)
    throw InputError(fmt::format("{} bytes is past the limit of {}", source.size(), kMostBytes));
  return Parser(source.read()).parse();
}

}  // namespace mxv::io
