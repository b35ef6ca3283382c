// A slice may have a million nodes, so they go as one string of numbers, which costs a tenth of what JSON would.
#include "findings/slice.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>

#include "findings/json.hpp"

namespace mxv {
namespace {

using nlohmann::json;

constexpr std::int64_t kNoValue = -1;

std::vector<Slice::Node> nodes_of(std::string_view text, std::size_t sites) {
  std::vector<Slice::Node> nodes;
  const auto next = [&] {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) throw std::invalid_argument("a number is missing");
    text.remove_prefix(std::min<std::size_t>(end - text.data() + 1, text.size()));
    return number;
  };
  const auto next_below = [&](std::size_t limit) {
    const auto number = static_cast<std::uint64_t>(next());
    if (number >= limit) throw std::out_of_range("a number is out of range");
    return static_cast<std::uint32_t>(number);
  };
  while (!text.empty()) {
    Slice::Node node{.kind = static_cast<Slice::Kind>(next_below(static_cast<std::size_t>(Slice::Kind::extreme) + 1))};
    if (node.kind == Slice::Kind::input) {
      node.input = static_cast<std::uint32_t>(next());
      node.offset = static_cast<std::int32_t>(next());
      node.bits = static_cast<std::uint32_t>(next());
    } else if (node.kind >= Slice::Kind::other) {
      node.site = next_below(sites);
      node.lane = static_cast<std::uint8_t>(next());
      if (const std::int64_t bits = next(); bits != kNoValue)
        node.value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      node.children.resize(next_below(text.size() + 1));
      for (std::uint32_t& child : node.children) child = next_below(nodes.size());
    }
    nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace

std::string to_json_text(const Slice& slice) {
  std::vector<std::int64_t> numbers;
  for (const Slice::Node& node : slice.nodes) {
    numbers.push_back(static_cast<std::int64_t>(node.kind));
    if (node.kind == Slice::Kind::input) numbers.insert(numbers.end(), {node.input, node.offset, node.bits});
    if (node.kind < Slice::Kind::other) continue;
    numbers.insert(numbers.end(),
                   {node.site, node.lane, node.value ? std::bit_cast<std::uint32_t>(*node.value) : kNoValue,
                    std::ssize(node.children)});
    numbers.insert(numbers.end(), node.children.begin(), node.children.end());
  }
  json sites = json::array();
  for (const Slice::Site& site : slice.sites) {
    json lines = json::array();
    for (const SourceLocation& line : site.lines) lines.push_back({{"file", line.file}, {"line", line.line}});
    sites.push_back({{"kernel", site.kernel},
                     {"offset", site.offset},
                     {"step", site.step},
                     {"lines", lines},
                     {"has_own_line", site.has_own_line},
                     {"address_line", site.address_line}});
  }
  return dumped({{"sites", sites}, {"nodes", fmt::format("{}", fmt::join(numbers, " "))}, {"error", slice.failure}});
}

Slice slice_from_json_text(std::string_view text) {
  try {
    const json all = json::parse(text);
    Slice slice{.failure = all.at("error")};
    if (!slice.failure.empty()) return slice;
    for (const json& from : all.at("sites")) {
      Slice::Site& site = slice.sites.emplace_back(Slice::Site{from.at("kernel"), from.at("offset"), from.at("step")});
      site.address_line = from.at("address_line");
      site.has_own_line = from.at("has_own_line");
      for (const json& line : from.at("lines")) site.lines.push_back({line.at("file"), line.at("line")});
    }
    slice.nodes = nodes_of(all.at("nodes").get_ref<const std::string&>(), slice.sites.size());
    return slice;
  } catch (const std::exception&) {
    return {.failure = "the record of the run was damaged"};
  }
}

}  // namespace mxv
