#include "daemon/config/config_file.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/files.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxFileBytes = 4 * kMB;

std::string PlaceOf(const toml::source_region& region) {
  return fmt::format("{}:{}", *region.path, region.begin.line);
}

std::string Normalized(const toml::key& key) {
  std::string name = absl::AsciiStrToLower(ToAbsl(key.str()));
  std::ranges::replace(name, '_', '-');
  return name;
}

absl::Status AddSetting(const toml::key& key, const toml::node& value, Table& table) {
  Setting setting{.key = Normalized(key), .place = PlaceOf(key.source())};
  auto invalid = [&](std::string_view problem) {
    return absl::InvalidArgumentError(fmt::format("{}: {} {}", setting.place, key.str(), problem));
  };
  if (value.is_string()) {
    setting.value = value.ref<std::string>();
  } else if (value.is_boolean()) {
    setting.value = fmt::format("{}", value.ref<bool>());
  } else if (value.is_integer()) {
    setting.value = fmt::format("{}", value.ref<int64_t>());
  } else if (value.is_floating_point()) {
    setting.value = fmt::format("{}", value.ref<double>());
  } else {
    return invalid(
        "should be one string, number or boolean; the only tables are [[client]] and [[quota]]");
  }
  if (std::ranges::count(table.settings, setting.key, &Setting::key) != 0) {
    return invalid("is set twice");
  }
  table.settings.push_back(std::move(setting));
  return absl::OkStatus();
}

absl::StatusOr<toml::table> Parse(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes + 1));
  if (text.size() > kMaxFileBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} is larger than {}", path, FormatSize(kMaxFileBytes)));
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        fmt::format("{}:{}: {}; this is TOML, where text, sizes and durations go in quotes", path,
                    error.source().begin.line, error.description()));
  }
}

}  // namespace

absl::StatusOr<std::vector<Table>> ReadConfigFile(const std::string& path) {
  ASSIGN_OR_RETURN(const toml::table root, Parse(path));
  std::vector<Table> tables = {{.place = path}};
  for (const auto& [key, value] : root) {
    if (!value.is_array_of_tables()) {
      RETURN_IF_ERROR(AddSetting(key, value, tables.front()));
      continue;
    }
    for (const toml::node& element : *value.as_array()) {
      Table& table = tables.emplace_back(Table{Normalized(key), PlaceOf(element.source())});
      for (const auto& [inner_key, inner_value] : *element.as_table()) {
        RETURN_IF_ERROR(AddSetting(inner_key, inner_value, table));
      }
    }
  }
  return tables;
}

}  // namespace rocprofd::daemon
