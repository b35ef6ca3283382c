// An operation is one record: its axes, its tensors and their roles, a generator, and what the model allows. Buffers,
// poison, repeat calls, shrinking, fixtures and replay all follow from it. To add one, write a file in records/.
#pragma once

#include <optional>
#include <set>

#include "diagnose/diagnosis.hpp"
#include "operations/answer.hpp"
#include "operations/contract.hpp"
#include "operations/sizes.hpp"
#include "operations/trace/trace.hpp"

namespace mxv::operations {

using Names = std::vector<std::string>;

struct Axis {
  std::string name;
  /// The suites try multiples of this.
  std::size_t step = 1;
  /// Sizes at the edges of tiles.
  std::vector<std::size_t> edges;
  /// The largest random size beside another axis's edge, in the quick suite, and in the deep one.
  std::array<std::size_t, 3> largest_random{4, 4, 4};
  /// Whether the suites try it past 65,536, with the other axes at their least.
  bool reaches_far = false;
  std::size_t most = SIZE_MAX;
};

/// Repeat calls change the tensors of one role and keep the others.
enum class Role { activation, activation_scale, weight, weight_scale, output };

struct Operand {
  std::string name;
  Role role = Role::activation;
  io::DType dtype = io::DType::u8;
  /// Before any layout. A layout applies to the last two axes.
  std::function<io::Dims(const Sizes&)> shape;
  /// For a tensor that is another in a layout. For an output, only `layout` is needed.
  std::string laid_out_from;
  std::optional<reference::Layout> layout;
  /// Another name under which a fixture may hold it.
  std::string stored_as;
};

/// All that decides a case's inputs, on any machine.
struct Recipe {
  Sizes sizes;
  std::string values;
  std::uint64_t seed = 0;
  /// Fills the padding of layouts.
  std::uint8_t pad_byte = reference::kE8m0Nan;

  bool operator==(const Recipe&) const = default;
};

struct Inputs {
  Recipe recipe;
  Arrays arrays;

  const Array& operator[](std::string_view name) const;
};

/// Runs the kernel on other inputs of the same sizes. Gives no outputs if it failed.
using Rerun = std::function<std::vector<Output>(const Inputs&)>;

/// A call with a wrong output, which the emulator can record.
struct TracedCall {
  const Inputs& inputs;
  const std::vector<Output>& outputs;
  std::span<const trace::Input> buffers;
  /// The wrong element, in the grid of the `Marking`.
  std::size_t row = 0;
  std::size_t col = 0;
  /// `Subject::clears_store`, for a place in that grid.
  std::function<bool(std::size_t row, std::size_t col)> clears_store;
  /// What went into element `col` of the wrong row, which has `bits` bits, in output number `output`.
  std::function<Slice(std::size_t output, std::size_t col, std::size_t bits)> slice;
};

/// One way to put a buffer past 4 GiB: sizes to try until the kernel takes one.
struct LargeBuffer {
  std::string buffer;
  std::vector<Sizes> sizes;
};

/// An operation, for one contract and one choice of tensors.
struct Operation {
  std::vector<Axis> axes;
  /// In the order in which a fixture stores them.
  std::vector<Operand> operands;
  /// The default classes of values, of which the first is the plainest; and those that must be asked for.
  Names values;
  Names rare_values;

  /// These run whatever they cost. Each class of values runs on the first of `value_sizes`, and on the others, as on
  /// `further_sizes`, if the budget allows.
  std::vector<Sizes> essential_sizes;
  std::vector<Sizes> value_sizes;
  std::vector<Sizes> further_sizes;
  std::vector<Sizes> fixture_sizes;
  std::vector<LargeBuffer> large_buffers;

  /// Gives every input but those that are laid out from another. Their shapes are set from the operands'.
  std::function<Arrays(const Recipe&)> generate;
  /// Of `GemmOptions` it obeys the threads, and what to keep.
  std::function<Answer(const Inputs&, const reference::GemmOptions&)> expect;
  /// Optional: names the cause of a mismatch.
  std::function<std::optional<diagnose::Diagnosis>(const Inputs&, const std::vector<Output>&, const Rerun&)> diagnose;
  /// Optional: says which of its inputs went into a wrong output, and by which lines. `parts` has those that are data,
  /// under the names of their plain forms.
  std::function<trace::Trace(const TracedCall&)> trace;
  std::map<std::string, trace::Part> parts;
  /// Optional: why the sizes make no sense together, or nothing.
  std::function<std::string(const Sizes&)> objection;
  /// Optional: the multiply-adds, if they are not the product of the sizes.
  std::function<double(const Sizes&)> work;

  // `make_operation` sets these.
  std::string name;
  Contract contract;
  Names forms;

  /// Null if there is none.
  const Operand* operand(std::string_view name) const;
};

/// A flag that only one operation has. Its first value is the default.
struct Choice {
  std::string flag;
  std::string help;
  Names values;
};

/// An entry point with a fixed name and list of parameters, whose return value may decline a shape.
struct Signature {
  std::string symbol;
  Names parameters;
};

/// Constructing one, as a static object, makes the operation known.
struct Definition {
  struct Fields {
    std::string name;
    /// Every name that a list of parameters may use.
    Names tensors;
    Names sizes;
    /// A function takes at least one tensor of each of these lists.
    std::vector<Names> needs;
    std::vector<Signature> signatures;
    std::vector<Choice> choices;
    /// What a golden fixture holds.
    Names fixture_forms;
    /// `forms` are the tensors and sizes that the function takes. Throws InputError if the contract does not suit them.
    std::function<Operation(const Contract&, const std::set<std::string>& forms)> make;
  };

  Definition(Fields fields);
};

const std::vector<Definition::Fields>& definitions();
/// Throws InputError.
const Definition::Fields& find_definition(std::string_view name);
std::shared_ptr<const Operation> make_operation(std::string_view name, Contract contract, Names forms);

/// Throws InputError for an unknown name.
void require_known_names(const Contract& contract);

}  // namespace mxv::operations
