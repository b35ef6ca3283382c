#pragma once

#include "check/options.hpp"
#include "worker/protocol/messages.hpp"

namespace mxv::check {

class Entry;
struct Case;

/// `listed` runs the sizes of `Terms::listed` and no others.
enum class Suite { quick, listed, deep };

/// What a policy asks of one entry point.
struct Terms {
  /// Sizes that matter most.
  std::vector<Sizes> listed;
  /// Optional: the only sizes on which a right answer is owed.
  std::function<bool(const Sizes&)> allows;
  /// Optional: takes the place of the search for shapes.
  std::function<std::vector<Case>(const Entry&, Suite, const Names& values, std::uint64_t seed)> plan;
  /// Its caller makes all inputs anew together, and never changes one in place.
  bool gets_only_new_tensors = false;
  /// Who compares outputs by rtol and atol, if anyone does: "The leaderboard's tolerance".
  std::string tolerance_name;
  /// What the operation's `Marking::is_close` takes for both.
  std::string tolerance = "0.01";
};

/// A function of the target, and the operation that it is held to. Copies share that, and are known by their symbol.
class Entry {
 public:
  struct Fields {
    std::string symbol;
    std::shared_ptr<const operations::Operation> operation;
    /// Tensors, sizes, strides, `stream`, `null` and integers.
    Names parameters;
    /// It is one of the fixed signatures, which may decline a shape, and is never given one off its axes' steps.
    bool is_fixed = false;
    std::size_t row_multiple = 1;
    Sizes multiple_of;
    Sizes at_most;
    Terms terms;
  };

  Entry() = default;
  explicit Entry(Fields fields) : fields_(std::make_shared<const Fields>(std::move(fields))) {}

  const Fields* operator->() const { return fields_.get(); }
  const operations::Operation& operation() const { return *fields_->operation; }
  bool takes(std::string_view parameter) const { return std::ranges::count(fields_->parameters, parameter) != 0; }
  /// Whether the sizes are among those that it was declared to take.
  bool is_meant_for(const Sizes& sizes) const;
  /// Why it may not be given these sizes; empty if it may.
  std::string misfit_of(const Sizes& sizes) const;

  bool operator==(const Entry& other) const { return fields_->symbol == other->symbol; }
  auto operator<=>(const Entry& other) const { return fields_->symbol <=> other->symbol; }

 private:
  std::shared_ptr<const Fields> fields_;
};

/// The symbols of every operation's fixed signatures.
Names fixed_symbols();

/// Throws InputError, with the names to choose from, unless `parameters` make a call of some operation.
const operations::Definition::Fields& definition_for(const Names& parameters, bool returns_outputs);

/// Throws InputError if the parameters do not suit the function or the contract.
Entry make_entry(const worker::protocol::Export& exported, const TargetOptions& options);

}  // namespace mxv::check
