#include "client/cli/host_results.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "base/text.h"
#include "client/cli/output.h"

namespace rocprofd::cli {

google::protobuf::Struct AsStruct(const google::protobuf::Message& message) {
  google::protobuf::Struct json;
  google::protobuf::util::JsonStringToMessage(ToJson(message), &json);
  return json;
}

absl::Status HostResults::Check() const {
  if (statuses_.size() == 1) return statuses_[0];
  if (std::ranges::any_of(statuses_, &absl::Status::ok)) return absl::OkStatus();
  Conclude();
  return absl::UnavailableError(fmt::format("all {} hosts failed", statuses_.size()));
}

void HostResults::PrintJson(const google::protobuf::Message& message) const {
  if (statuses_.size() == 1) return cli::PrintJson(message);
  google::protobuf::Struct json = AsStruct(message);
  google::protobuf::ListValue& nodes = *(*json.mutable_fields())["nodes"].mutable_list_value();
  for (size_t i = 0; i < statuses_.size(); ++i) {
    auto& node = *nodes.add_values()->mutable_struct_value()->mutable_fields();
    node["host"].set_string_value(ValidUtf8(cluster_.host(i).name()));
    node["error"].set_string_value(ValidUtf8(MessageOf(statuses_[i])));
  }
  cli::PrintJson(json);
}

int HostResults::Conclude() const {
  int status = kExitDone;
  for (size_t i = 0; i < statuses_.size(); ++i) {
    if (statuses_[i].ok()) continue;
    Say(fmt::format("node {} is missing: {}", cluster_.host(i).name(), MessageOf(statuses_[i])));
    status = kExitIncomplete;
  }
  return status;
}

}  // namespace rocprofd::cli
