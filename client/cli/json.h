// For the commands whose JSON is more than one message.
#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>
#include <string>

namespace rocprofd::cli {

using Json = nlohmann::ordered_json;

// As ToJson() has it.
Json JsonOf(const google::protobuf::Message& message);

// In ASCII, so that no name can speak to a terminal, and with a final newline.
inline constexpr int kOneLine = -1;
std::string Dump(const Json& json, int indent = 2);

template <typename Items, typename Convert>
Json ListOf(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Otherwise null.
template <typename T>
Json IfKnown(bool known, const T& value) {
  return known ? Json(value) : Json();
}

}  // namespace rocprofd::cli
