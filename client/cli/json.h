// Helpers for the commands whose JSON is more than one protobuf message.
#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>
#include <string>

namespace rocprofd::cli {

using Json = nlohmann::ordered_json;

// Returns the JSON that ToJson() gives, as a value that can be added to.
Json JsonOf(const google::protobuf::Message& message);

inline constexpr int kOneLine = -1;  // An `indent` for Dump().
// The text ends in a newline. It is ASCII, so that no name can send escape codes to a terminal.
std::string Dump(const Json& json, int indent = 2);

template <typename Items, typename Convert>
Json ListOf(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Returns `value` if it is known, and otherwise null.
template <typename T>
Json IfKnown(bool known, const T& value) {
  return known ? Json(value) : Json();
}

}  // namespace rocprofd::cli
