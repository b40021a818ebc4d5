#include "daemon/config/load.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "daemon/config/config_file.h"
#include "daemon/config/flags.h"
#include "daemon/config/tls_files.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {
namespace {

Options Defaults() {
  Options options{.runtime_dir = abi::kDefaultRuntimeDir, .state_dir = "/var/lib/rocprofd"};
  if (geteuid() == 0) return options;
  if (const char* state_home = std::getenv("XDG_STATE_HOME")) {
    options.state_dir = std::string(state_home) + "/rocprofd";
  } else if (const char* home = std::getenv("HOME")) {
    options.state_dir = std::string(home) + "/.local/state/rocprofd";
  }
  return options;
}

absl::Status Invalid(std::string_view place, std::string_view problem) {
  return absl::InvalidArgumentError(fmt::format("{}: {}", place, problem));
}

absl::Status UnknownKey(const CLI::App& flags, const Table& table, const Setting& setting) {
  std::vector<std::string> keys;
  for (const CLI::Option* flag : flags.get_options()) keys.push_back(flag->get_lnames().front());
  return Invalid(setting.place,
                 table.name.empty()
                     ? fmt::format("there is no key '{}'; the keys are the flags of `rocprofd "
                                   "--help`, without their dashes",
                                   setting.key)
                     : fmt::format("a [[{}]] table has no key '{}', only {}; the daemon's own keys "
                                   "go above the first table",
                                   table.name, setting.key, CLI::detail::join(keys, ", ")));
}

// Treats each key as the flag of that name.
absl::Status Apply(const Table& table, CLI::App& flags,
                   const std::filesystem::path& directory = {}) {
  flags.set_help_flag();
  for (const Setting& setting : table.settings) {
    CLI::Option* flag = flags.get_option_no_throw("--" + setting.key);
    if (flag == nullptr) return UnknownKey(flags, table, setting);
    const bool is_path = flag->get_type_name() == "FILE" || flag->get_type_name() == "DIR";
    try {
      flag->add_result(is_path && !setting.value.empty() ? (directory / setting.value).string()
                                                         : setting.value);
      flag->run_callback();
    } catch (const CLI::Error& error) {
      return Invalid(setting.place, error.what());
    }
  }
  return absl::OkStatus();
}

// Accounts come and go without a change to the file, so a missing one keeps nobody else from being
// served.
std::optional<uid_t> FindUser(const std::string& name, const Table& table,
                              Configuration& configuration) {
  if (uid_t uid = 0; absl::SimpleAtoi(name, &uid)) return uid;
  if (const passwd* entry = getpwnam(name.c_str())) return entry->pw_uid;
  configuration.warnings.push_back(
      fmt::format("{}: this node has no user '{}', so this [[{}]] is left out until a reload finds "
                  "one",
                  table.place, name, table.name));
  return std::nullopt;
}

absl::Status AddGrant(const Table& table, Configuration& configuration) {
  TlsOptions& tls = configuration.options.tls;
  std::string name, role = "user", user;
  CLI::App keys;
  keys.add_option("--name", name);
  keys.add_option("--role", role)
      ->transform(CLI::IsMember({"admin", "user", "monitor"}, CLI::ignore_case));
  keys.add_option("--user", user);
  RETURN_IF_ERROR(Apply(table, keys));
  if (name.empty()) return Invalid(table.place, "a [[client]] needs the name in its certificate");
  if (user.empty() == (role == "user")) {
    return Invalid(table.place, "a [[client]] has a user, or else the role admin or monitor");
  }
  Grant grant{.role = role == "admin" ? Role::kAdmin : Role::kMonitor};
  if (role == "user") {
    grant.role = Role::kUser;
    const std::optional<uid_t> uid = FindUser(user, table, configuration);
    if (!uid) return absl::OkStatus();
    grant.uid = *uid;
    if (grant.uid == 0) return Invalid(table.place, "root sees all; say so with role = \"admin\"");
  }
  if (tls.grants.emplace(absl::AsciiStrToLower(name), grant).second) return absl::OkStatus();
  return Invalid(table.place, fmt::format("there is already a [[client]] named '{}'", name));
}

absl::Status AddQuota(const Table& table, Configuration& configuration) {
  Quotas& quotas = configuration.options.quotas;
  std::string user, name_space;
  Quota quota = quotas.everyone;
  CLI::App keys;
  keys.add_option("--user", user);
  keys.add_option("--namespace", name_space);
  AddQuotaFlags(keys, quota);
  RequireUnits(keys);
  RETURN_IF_ERROR(Apply(table, keys));
  if (user.empty() == name_space.empty()) {
    return Invalid(table.place, "a [[quota]] has either a user or a Kubernetes namespace");
  }
  bool is_new = false;
  if (user.empty()) {
    is_new = quotas.by_namespace.emplace(absl::AsciiStrToLower(name_space), quota).second;
  } else {
    const std::optional<uid_t> uid = FindUser(user, table, configuration);
    is_new = !uid || quotas.by_user.emplace(*uid, quota).second;
  }
  if (is_new) return absl::OkStatus();
  return Invalid(table.place, fmt::format("'{}{}' already has a [[quota]]", user, name_space));
}

absl::Status AddTable(const Table& table, Configuration& configuration) {
  if (table.name == "client") return AddGrant(table, configuration);
  if (table.name == "quota") return AddQuota(table, configuration);
  return Invalid(table.place, fmt::format("there is no table [[{}]], only [[client]] and [[quota]]",
                                          table.name));
}

// Refuses combinations of settings in which one would silently do nothing.
absl::Status CheckCombination(const Options& options, const TlsFiles& files) {
  const FlightRecorderOptions& recorder = options.flight_recorder;
  const bool has_all = !files.certificate.empty() && !files.key.empty() && !files.client_ca.empty();
  const bool has_any = !files.certificate.empty() || !files.key.empty() || !files.client_ca.empty();
  if (!has_all && (has_any || !options.tls.listen.empty())) {
    return absl::InvalidArgumentError(
        "clients on TCP must have certificates: --listen needs --tls-cert, --tls-key and "
        "--tls-client-ca");
  }
  if (!recorder.enabled && (recorder.save_on_death || recorder.save_after_ns != 0)) {
    return absl::InvalidArgumentError(
        "--snapshot-on-death and --snapshot-after need --flight-recorder");
  }
  if (options.counters.for_metrics && options.metrics.listen.empty()) {
    return absl::InvalidArgumentError("--metrics-counters needs --metrics-listen");
  }
  if (options.metrics.kernel_names && !options.metrics.dispatches) {
    return absl::InvalidArgumentError("--metrics-kernel-names needs --metrics-dispatches");
  }
  if (options.state_dir.empty() || options.runtime_dir.empty()) {
    return absl::InvalidArgumentError("--state-dir and --runtime-dir cannot be empty");
  }
  return absl::OkStatus();
}

// The values are as parsed, so that "1d" is no change from "24h".
void NoteValues(const CLI::App& flags, Configuration& configuration) {
  for (const CLI::Option* flag : flags.get_options()) {
    if (flag->results().empty()) continue;
    const std::string &key = flag->get_lnames().front(), &value = flag->results().back();
    if (!IsReloaded(key)) configuration.fixed_values[key] = value;
    if (flag->get_type_name() == "FILE" && !value.empty()) configuration.files[key] = value;
  }
}

}  // namespace

std::optional<bool> CommandLine::Parse() {
  CLI::App app("The profiler daemon of a node with AMD GPUs.", "rocprofd");
  app.set_version_flag("--version", "rocprofd " ROCPROFD_VERSION);
  app.add_option("--config", config_path_, "A TOML file, in which the flags below are keys")
      ->type_name("FILE");
  app.add_flag("--check-config", only_checks_,
               "Check the settings, certificates and directories, and exit");
  app.add_flag("--clean-up", only_cleans_up_,
               "Undo what a killed daemon has left in the GPUs, and exit");
  // For `rocprofctl run`, and not for users, so --help omits it.
  app.add_flag("--private", is_private_)->group("");
  Options options = Defaults();
  TlsFiles files;
  AddFlags(app, options, files);
  try {
    app.parse(argc_, argv_);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0;
  }
  return std::nullopt;
}

absl::StatusOr<Configuration> CommandLine::Load() const {
  Configuration configuration{.options = Defaults(), .path = config_path_};
  Options& options = configuration.options;
  TlsFiles files;
  std::vector<Table> tables(1);
  if (!config_path_.empty()) {
    ASSIGN_OR_RETURN(tables, ReadConfigFile(config_path_));
  }
  CLI::App keys, flags;
  AddFlags(keys, options, files);
  RETURN_IF_ERROR(Apply(tables.front(), keys, std::filesystem::path(config_path_).parent_path()));
  AddFlags(flags, options, files);
  flags.allow_extras()->parse(argc_, argv_);  // Parse() has accepted them.
  NoteValues(keys, configuration);
  NoteValues(flags, configuration);

  options.is_private = is_private_;
  for (size_t i = 1; i < tables.size(); ++i) RETURN_IF_ERROR(AddTable(tables[i], configuration));
  RETURN_IF_ERROR(CheckCombination(options, files));
  if (!files.key.empty()) RETURN_IF_ERROR(ReadTlsFiles(files, options.tls));
  if (const absl::Status dates = CheckCertificateDates(options.tls); !dates.ok()) {
    configuration.warnings.push_back(MessageOf(dates));
  }
  return configuration;
}

}  // namespace rocprofd::daemon
