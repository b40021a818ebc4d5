#include "daemon/config/node_check.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <netdb.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "base/files.h"
#include "daemon/config/address.h"

namespace rocprofd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr char kRemedy[] = "with `systemctl edit rocprofd`";

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

bool IsWithin(const fs::path& path, const fs::path& directory) {
  return (Resolved(path) / "").string().starts_with((Resolved(directory) / "").string());
}

// The settings of rocprofd.service, as systemd has loaded them.
class Unit {
 public:
  // Returns the unit only if the service exists and reads that file.
  static std::optional<Unit> Reading(const std::string& config_path) {
    if (config_path.empty() || sd_booted() <= 0) return std::nullopt;
    // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant.
    FILE* output = popen("systemctl show rocprofd.service 2>/dev/null", "re");
    if (output == nullptr) return std::nullopt;
    std::string text;
    for (int byte = 0; (byte = std::fgetc(output)) != EOF;) text += static_cast<char>(byte);
    pclose(output);

    Unit unit;
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      const std::pair<std::string, std::string> pair =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      unit.settings_[pair.first] += pair.second + " ";
    }
    auto is_the_file = [&](const std::string& word) {
      return Resolved(word.starts_with("--config=") ? word.substr(word.find('=') + 1) : word) ==
             Resolved(config_path);
    };
    if (std::ranges::none_of(unit.Words("ExecStart"), is_the_file)) return std::nullopt;
    return unit;
  }

  bool Has(const std::string& setting, const std::string& word) const {
    return std::ranges::count(Words(setting), word) != 0;
  }

  bool HasCapability(const std::string& name) const { return Has("CapabilityBoundingSet", name); }

  // Which setting hides the path from the service, if one does.
  std::optional<std::string> WhatHides(const fs::path& path) const {
    if (Covers("BindPaths", path) || Covers("BindReadOnlyPaths", path)) return std::nullopt;
    if ((Has("ProtectHome", "yes") || Has("ProtectHome", "tmpfs")) &&
        (IsWithin(path, "/home") || IsWithin(path, "/root") || IsWithin(path, "/run/user"))) {
      return "ProtectHome";
    }
    if (Has("PrivateTmp", "yes") && (IsWithin(path, "/tmp") || IsWithin(path, "/var/tmp"))) {
      return "PrivateTmp";
    }
    return std::nullopt;
  }

  // Whether systemd makes the directory for the service, and gives it to the service's user.
  bool Provides(const fs::path& path) const {
    return Covers("StateDirectory", path, "/var/lib") || Covers("RuntimeDirectory", path, "/run");
  }

  bool MayWrite(const fs::path& path) const {
    return !Has("ProtectSystem", "strict") || Covers("ReadWritePaths", path) ||
           Covers("BindPaths", path);
  }

 private:
  std::vector<std::string> Words(const std::string& setting) const {
    const auto found = settings_.find(setting);
    if (found == settings_.end()) return {};
    return absl::StrSplit(found->second, ' ', absl::SkipEmpty());
  }

  bool Covers(const std::string& setting, const fs::path& path, const fs::path& base = "/") const {
    return std::ranges::any_of(Words(setting), [&](const std::string& word) {
      // A leading dash makes a path optional, and a bind is SOURCE:TARGET:OPTIONS.
      const std::vector<std::string> parts =
          absl::StrSplit(word.substr(word.starts_with('-') ? 1 : 0), ':');
      return IsWithin(path, base / parts[parts.size() > 1 ? 1 : 0]);
    });
  }

  std::map<std::string, std::string> settings_;
};

absl::Status Refuse(std::string_view key, std::string_view value, std::string_view problem) {
  return absl::FailedPreconditionError(fmt::format("{} is {}, {}", key, value, problem));
}

absl::Status CheckVisible(std::string_view key, const std::string& path, const Unit& unit) {
  const std::optional<std::string> setting = unit.WhatHides(path);
  if (!setting) return absl::OkStatus();
  return Refuse(key, path,
                fmt::format("which {}= hides from the service; move it, or change that setting {}",
                            *setting, kRemedy));
}

absl::Status CheckDirectory(std::string_view key, const std::string& path,
                            const std::optional<Unit>& unit) {
  if (unit) {
    if (unit->Provides(path)) return absl::OkStatus();
    RETURN_IF_ERROR(CheckVisible(key, path, *unit));
    if (!unit->MayWrite(path)) {
      return Refuse(key, path,
                    fmt::format("where the service may not write; make the directory, and add "
                                "ReadWritePaths={} {}",
                                Resolved(path).string(), kRemedy));
    }
  }
  // The daemon makes what is missing.
  fs::path existing = Resolved(path);
  struct stat about {};
  while (stat(existing.c_str(), &about) != 0 && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (!S_ISDIR(about.st_mode))
    return Refuse(key, path, fmt::format("but {} is no directory", existing.string()));
  if (unit && !unit->MayWrite(existing)) return Refuse(key, path, "which does not exist; make it");
  if (unit && about.st_uid != 0 && (about.st_mode & S_IWOTH) == 0 &&
      !unit->HasCapability("cap_dac_override")) {
    return Refuse(key, path, fmt::format("but root does not own {}", existing.string()));
  }
  // Anyone may check the service's file, with rights that say nothing of the service's.
  if ((unit && geteuid() != 0) || access(existing.c_str(), W_OK) == 0) return absl::OkStatus();
  return ErrnoStatus(
      fmt::format("{} is {}, but {} cannot be written", key, path, existing.string()));
}

absl::Status CheckAddress(std::string_view key, const std::string& text,
                          const std::optional<Unit>& unit) {
  if (text.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), nullptr, nullptr, &found)) {
    return Refuse(key, text, fmt::format("whose host is unknown: {}", gai_strerror(error)));
  }
  freeaddrinfo(found);
  if (!unit || address.port == 0 || unit->HasCapability("cap_net_bind_service")) {
    return absl::OkStatus();
  }
  const std::string first_open =
      ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start").value_or("1024");
  if (int port = 0; absl::SimpleAtoi(first_open, &port) && address.port < port) {
    return Refuse(key, text,
                  fmt::format("but the service may not use a port below {}; choose another, or add "
                              "CapabilityBoundingSet=CAP_NET_BIND_SERVICE {}",
                              port, kRemedy));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAgainstNode(const Configuration& configuration) {
  const Options& options = configuration.options;
  const std::optional<Unit> unit = Unit::Reading(configuration.path);
  // Only directories that the operator chose are checked, since the defaults depend on who runs the
  // daemon.
  if (configuration.fixed_values.contains("state-dir")) {
    RETURN_IF_ERROR(CheckDirectory("state-dir", options.state_dir, unit));
  }
  if (configuration.fixed_values.contains("runtime-dir")) {
    RETURN_IF_ERROR(CheckDirectory("runtime-dir", options.runtime_dir, unit));
  }
  for (const auto& [key, path] : configuration.files) {
    if (unit) RETURN_IF_ERROR(CheckVisible(key, path, *unit));
  }
  RETURN_IF_ERROR(CheckAddress("listen", options.tls.listen, unit));
  RETURN_IF_ERROR(CheckAddress("metrics-listen", options.metrics.listen, unit));
  if (options.tls.listen.empty() || options.tls.listen.ends_with(":0") ||
      options.tls.listen != options.metrics.listen) {
    return absl::OkStatus();
  }
  return Refuse("listen", options.tls.listen, "and so is metrics-listen; give each its own port");
}

}  // namespace rocprofd::daemon
