// Part of the precompiled header. These functions are never called: they make it hold the templates that many files
// would each have to instantiate.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

namespace mxv::instantiated {

template <class Json>
std::string use_json(const std::string& text, std::string_view view, std::vector<std::string> names) {
  Json value = {{"text", text}, {"names", names}, {"size", text.size()}, {"flag", true}, {"real", 0.5}, {"whole", 1}};
  value["parsed"] = Json::parse(text);
  value.at("names").push_back(Json::parse(view));
  for (const auto& [key, each] : value.items()) names.push_back(key + each.template get<std::string>());
  const bool same = value == Json::array() && value.contains("key") && value.value("flag", false);
  names = value.template get<std::vector<std::string>>();
  return value.dump(same ? value.template get<int>() : static_cast<int>(value.template get<std::size_t>()));
}

inline void use_all() {
  std::vector<std::string> names(1);
  names.insert(names.end(), {use_json<nlohmann::json>("", "", names), use_json<nlohmann::ordered_json>("", "", names)});
  std::set<std::string>(names.begin(), names.end()).insert(names.emplace_back());
  std::map<std::string, std::string>()[names.front()].clear();
}

}  // namespace mxv::instantiated
