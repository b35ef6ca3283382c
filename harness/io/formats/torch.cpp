// torch.save writes a zip file: a pickle that describes each tensor as a call, and one member for each storage.

#include <fmt/core.h>

#include <algorithm>

#include "io/context.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/pickle.hpp"

namespace mxv::io {
namespace {

using Kind = PickleNode::Kind;

constexpr std::string_view kPickleName = "data.pkl";
constexpr std::size_t kMostDepth = 64;
constexpr std::size_t kMostVisits = 2'000'000;
constexpr std::size_t kMostTensors = 200'000;
constexpr std::size_t kMostNameBytes = 1024;

bool is_pickle(const ZipMember& member) {
  return std::string_view(member.name).substr(member.name.find('/') + 1) == kPickleName;
}

const PickleNode& item(const PickleNode& sequence, std::size_t index) {
  if (sequence.kind != Kind::sequence || index >= sequence.items.size())
    throw InputError("its description is incomplete");
  return *sequence.items[index];
}

std::size_t size_from(const PickleNode& node) {
  if (node.kind != Kind::integer || node.integer < 0)
    throw InputError("a size, stride or offset is not a whole number");
  return node.integer;
}

Dims dims_from(const PickleNode& node) {
  constexpr std::size_t kMostPickledAxes = 64;
  if (node.kind != Kind::sequence || node.items.size() > kMostPickledAxes)
    throw InputError("its shape or its strides are malformed");
  Dims dims;
  for (const PickleNode* length : node.items) dims.push_back(size_from(*length));
  return dims;
}

std::string joined(const std::string& path, const std::string& step) {
  if (path.size() + step.size() > kMostNameBytes)
    throw InputError(fmt::format("a name is past the limit of {} bytes", kMostNameBytes));
  return path.empty() ? step : path + "." + step;
}

/// Walks the saved object, and names each tensor by the keys and indices that lead to it.
class TensorFinder {
 public:
  TensorFinder(const std::vector<ZipMember>& members, const std::string& folder) {
    for (const ZipMember& member : members) {
      if (member.name.starts_with(folder)) members_.emplace(member.name.substr(folder.size()), member.content);
    }
    const auto order = members_.find("byteorder");
    if (order != members_.end() && order->second.head(3).text() == "big") throw InputError("it is big-endian");
  }

  Entries find(const PickleNode& root) && {
    visit(root, "");
    return std::move(entries_);
  }

 private:
  void visit(const PickleNode& node, const std::string& path) {
    if (++visits_ > kMostVisits || entries_.size() > kMostTensors || parents_.size() > kMostDepth) {
      throw InputError(fmt::format("it is past the limits of {} tensors and {} levels", kMostTensors, kMostDepth));
    }
    if (std::ranges::find(parents_, &node) != parents_.end()) return;
    parents_.push_back(&node);
    if (node.kind == Kind::sequence) {
      for (std::size_t i = 0; i < node.items.size(); ++i) visit(*node.items[i], joined(path, std::to_string(i)));
    } else if (node.kind == Kind::dictionary) {
      visit_values(node, path);
    } else if (node.kind == Kind::call) {
      visit_call(node.callee->text, *node.arguments, path);
      visit_values(node, path);
      if (node.state != nullptr) visit(*node.state, path);
    }
    parents_.pop_back();
  }

  void visit_values(const PickleNode& dictionary, const std::string& path) {
    for (std::size_t i = 0; i + 1 < dictionary.items.size(); i += 2) {
      const PickleNode& key = *dictionary.items[i];
      const auto number = key.kind == Kind::integer ? key.integer : static_cast<std::int64_t>(i / 2);
      visit(*dictionary.items[i + 1], joined(path, key.kind == Kind::text ? key.text : std::to_string(number)));
    }
  }

  void visit_call(std::string_view function, const PickleNode& arguments, const std::string& path) {
    if (function == "torch._utils._rebuild_tensor_v2" || function == "torch._utils._rebuild_tensor_v3") {
      entries_.push_back(about(fmt::format("tensor '{}'", printable_name(path)),
                               [&] { return rebuild(path, arguments, function.ends_with('3')); }));
    } else if (function.starts_with("torch._utils._rebuild_parameter")) {
      visit(item(arguments, 0), path);
    } else if (function == "torch._tensor._rebuild_from_type_v2") {
      // A tensor with attributes, which is how aiter marks one as shuffled, or a subclass that keeps tensors in them.
      const std::string& inner = item(arguments, 0).text;
      if (inner != function) visit_call(inner, item(arguments, 2), path);
      visit(item(arguments, 3), path);
    } else if (function.starts_with("torch._utils._rebuild")) {
      entries_.push_back({path, DType::other, {}, "made by " + printable_name(function)});
    } else {
      visit(arguments, path);
    }
  }

  /// The arguments are storage, offset, shape, strides, requires_grad, hooks, perhaps a dtype, and perhaps flags.
  TensorEntry rebuild(const std::string& name, const PickleNode& arguments, bool has_dtype) const {
    const PickleNode& storage = item(arguments, 0);
    if (storage.kind != Kind::persistent) throw InputError("it has no storage");
    const Dims shape = dims_from(item(arguments, 2));
    const std::string& type = (has_dtype ? item(arguments, 6) : item(*storage.arguments, 1)).text;
    const auto dtype = find_dtype(printable_name(type));
    if (!dtype) return {name, DType::other, shape, printable_name(type)};
    const std::size_t flags = has_dtype ? 7 : 6;
    if (flags < arguments.items.size() && !item(arguments, flags).items.empty()) {
      return {name, DType::other, shape, "a negated or conjugated view"};
    }
    const auto member = members_.find(fmt::format("data/{}", printable_name(item(*storage.arguments, 2).text)));
    if (member == members_.end()) throw InputError("its storage is missing");
    const Source bytes = member->second.from(checked_product(size_from(item(arguments, 1)), size_of(*dtype)));
    const Tensor tensor(*dtype, shape, dims_from(item(arguments, 3)), bytes);
    return entry_of(name, tensor, tensor.is_dense() ? "" : "not contiguous: strides " + to_string(tensor.strides()));
  }

  std::map<std::string, Source> members_;
  std::vector<const PickleNode*> parents_;
  std::size_t visits_ = 0;
  Entries entries_;
};

}  // namespace

bool is_torch_archive(const std::vector<ZipMember>& members) { return std::ranges::any_of(members, is_pickle); }

Entries read_torch_archive(const std::vector<ZipMember>& members) {
  const ZipMember& description = *std::ranges::find_if(members, is_pickle);
  const Pickle pickle = about("its pickle", [&] { return parse_pickle(description.content); });
  const std::string folder = description.name.substr(0, description.name.size() - kPickleName.size());
  Entries entries = TensorFinder(members, folder).find(*pickle.root);
  if (entries.empty()) throw InputError("its pickle holds no tensor that can be read without running code");
  return entries;
}

}  // namespace mxv::io
