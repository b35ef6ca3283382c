#include "io/json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "io/context.hpp"

namespace mxv::io {
namespace {

using nlohmann::json;

constexpr std::size_t kMostJsonBytes = 100'000'000;
constexpr std::size_t kMostValues = 4'000'000;
constexpr std::size_t kMostJsonDepth = 64;

/// Reads the text once without keeping it, since a few bytes of JSON can cost a hundred in memory.
class Limits : public json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second)
      throw InputError(fmt::format("its JSON has the key '{}' twice", printable_name(name)));
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& /*error*/) override {
    throw InputError(fmt::format("its JSON is malformed at byte {}", position));
  }

 private:
  bool count() {
    if (++values_ > kMostValues) throw InputError(fmt::format("its JSON is past the limit of {} values", kMostValues));
    return true;
  }
  bool enter() {
    if (keys_.size() == kMostJsonDepth)
      throw InputError(fmt::format("its JSON is past the limit of {} levels", kMostJsonDepth));
    keys_.emplace_back();
    return count();
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::size_t values_ = 0;
  std::vector<std::set<std::string>> keys_;
};

void require(bool holds, const std::string& key, std::string_view kind) {
  if (!holds) throw InputError(fmt::format("\"{}\" must be {}", key, kind));
}

}  // namespace

json parse_json_object(const Source& text) {
  if (text.size() > kMostJsonBytes)
    throw InputError(fmt::format("{} bytes of JSON is past the limit of {}", text.size(), kMostJsonBytes));
  const Bytes bytes = text.read();
  Limits limits;
  json::sax_parse(bytes.text(), &limits);
  json value = json::parse(bytes.text());
  if (!value.is_object()) throw InputError("its JSON is not an object");
  return value;
}

const json& member(const json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end()) throw InputError(fmt::format("\"{}\" is missing", key));
  return *found;
}

const std::string& string_member(const json& object, const std::string& key) {
  const json& value = member(object, key);
  require(value.is_string(), key, "a string");
  return value.get_ref<const std::string&>();
}

std::size_t size_member(const json& object, const std::string& key) {
  const json& value = member(object, key);
  require(value.is_number_unsigned(), key, "a whole number");
  return value.get<std::size_t>();
}

std::vector<std::size_t> sizes_member(const json& object, const std::string& key) {
  const json& list = member(object, key);
  require(list.is_array() &&
              std::all_of(list.begin(), list.end(), [](const json& item) { return item.is_number_unsigned(); }),
          key, "a list of whole numbers");
  return list.get<std::vector<std::size_t>>();
}

}  // namespace mxv::io
