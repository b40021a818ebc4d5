#include "client/cli/json.h"

#include "client/cli/output.h"

namespace rocprofd::cli {

Json JsonOf(const google::protobuf::Message& message) { return Json::parse(ToJson(message)); }

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace rocprofd::cli
