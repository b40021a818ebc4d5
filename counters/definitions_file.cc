#include "counters/definitions_file.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>

#include "base/text.h"
#include "counters/blocks.h"

namespace rocprofd::counters {
namespace {

// With YAML's aliases, a small file could stand for any number of definitions.
constexpr size_t kMaxEntries = 100'000;

class Reader {
 public:
  // Errors are thrown as yaml-cpp's exceptions, since those carry the line number.
  std::vector<v1::CounterDefinition> Read(const YAML::Node& root) && {
    if (!root.IsMap()) throw YAML::Exception(root.Mark(), "expected a map of counters");
    if (const YAML::Node sdk = root["rocprofiler-sdk"]) {
      for (const YAML::Node& counter : Need(sdk, "counters")) ReadListed(counter);
    } else {
      for (const auto& entry : root) {
        if (entry.second.IsMap()) ReadMapped(entry.first.as<std::string>(), entry.second);
      }
    }
    return std::move(definitions_);
  }

 private:
  static YAML::Node Need(const YAML::Node& map, const std::string& key) {
    if (!map.IsMap() || !map[key]) throw YAML::Exception(map.Mark(), "expected '" + key + "'");
    return map[key];
  }

  void ReadListed(const YAML::Node& counter) {
    const auto name = Need(counter, "name").as<std::string>();
    for (const YAML::Node& body : Need(counter, "definitions")) {
      Add(name, counter, Need(body, "architectures").as<std::vector<std::string>>(), body);
    }
  }

  void ReadMapped(const std::string& name, const YAML::Node& counter) {
    for (const auto& entry : Need(counter, "architectures")) {
      const auto architectures = entry.first.as<std::string>();
      Add(name, counter, absl::StrSplit(architectures, '/'), entry.second);
    }
  }

  void Add(const std::string& name, const YAML::Node& counter,
           const std::vector<std::string>& architectures, const YAML::Node& body) {
    entries_ += 1 + architectures.size();
    if (entries_ > kMaxEntries) throw YAML::Exception(body.Mark(), "too many definitions");
    v1::CounterDefinition definition;
    for (const std::string& architecture : architectures) {
      if (HasCounters(architecture)) definition.add_architectures(architecture);
    }
    if (definition.architectures().empty()) return;
    definition.set_name(ValidUtf8(name));
    if (const YAML::Node description = counter["description"]; description)
      definition.set_description(ValidUtf8(description.Scalar()));
    if (body.IsMap() && body["expression"]) {
      definition.set_formula(ValidUtf8(body["expression"].as<std::string>()));
    } else {
      definition.set_block(ValidUtf8(Need(body, "block").as<std::string>()));
      definition.set_event(Need(body, "event").as<uint32_t>());
    }
    definitions_.push_back(std::move(definition));
  }

  std::vector<v1::CounterDefinition> definitions_;
  size_t entries_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<v1::CounterDefinition>> ParseDefinitions(const std::string& yaml) {
  try {
    return Reader().Read(YAML::Load(yaml));
  } catch (const YAML::Exception& error) {
    const std::string cause = ValidUtf8(error.msg);
    return absl::InvalidArgumentError(
        error.mark.is_null() ? cause : fmt::format("line {}: {}", error.mark.line + 1, cause));
  }
}

std::string FindRocmDefinitions() {
  constexpr char kBelowRocm[] = "/share/rocprofiler-sdk";
  std::vector<std::string> folders;
  if (const char* folder = std::getenv("ROCPROFILER_METRICS_PATH")) {
    folders = {folder};
  } else {
    for (const char* rocm :
         {static_cast<const char*>(std::getenv("ROCM_PATH")), "/opt/rocm", "/usr"}) {
      if (rocm != nullptr) folders.push_back(std::string(rocm) + kBelowRocm);
    }
  }
  for (const std::string& folder : folders) {
    for (const char* name : {"/config.yaml", "/counter_defs.yaml"}) {
      if (access((folder + name).c_str(), F_OK) == 0) return folder + name;
    }
  }
  return "";
}

}  // namespace rocprofd::counters
