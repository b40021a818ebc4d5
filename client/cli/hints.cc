#include "client/cli/hints.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "client/connection/tls.h"

namespace rocprofd::cli {
namespace {

constexpr std::string_view kHint = "`rocprofctl ";
// `session fetch` is not listed, since the code that suggests it names the hosts itself.
constexpr std::string_view kAskingDaemons[] = {
    "counters", "doctor",       "gpus",          "hang",         "jobs",     "ps",
    "top",      "session list", "session start", "session show", "snapshot", "session stop"};

std::string g_host;
std::string g_job;

}  // namespace

void SetHintedHosts(std::string host, std::string job) {
  g_host = std::move(host);
  g_job = std::move(job);
}

std::string WithHostsInHints(std::string_view text) {
  std::string result;
  for (size_t begin = 0; (begin = text.find(kHint)) != text.npos;) {
    const size_t end = text.find('`', begin + 1);
    if (end == text.npos) break;
    const std::string_view words = text.substr(begin + kHint.size(), end - begin - kHint.size());
    if (std::ranges::any_of(kAskingDaemons, [&](auto name) { return words.starts_with(name); })) {
      // --job is added only where it chooses the hosts. Elsewhere it would narrow the answer, which
      // a hint is meant to widen.
      const bool job_names_hosts = !g_job.empty() && words.find("--job") == words.npos &&
                                   (g_host.empty() || g_host.find("{}") != g_host.npos);
      result += fmt::format("{}`{} {}{}`", text.substr(0, begin), ClientCommand(g_host), words,
                            job_names_hosts ? " --job " + ForShell(g_job) : "");
    } else {
      result += text.substr(0, end + 1);
    }
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

// The user may have given the certificates by flags, which have set the variables.
std::string ClientCommand(const std::string& host) {
  if (host.empty()) return "rocprofctl";
  std::string command = "rocprofctl --host " + ForShell(host);
  for (const auto& [flag, variable] : {std::pair("--tls-cert", +client::kTlsCertVariable),
                                       {"--tls-key", +client::kTlsKeyVariable},
                                       {"--tls-ca", +client::kTlsCaVariable}}) {
    if (const char* file = std::getenv(variable))
      command += fmt::format(" {} {}", flag, ForShell(file));
  }
  return command;
}

std::string SingleQuoted(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

std::string ForShell(const std::string& word) {
  const bool is_plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/.,:@_-+=").find(c) != std::string::npos;
  });
  return is_plain ? word : SingleQuoted(word);
}

}  // namespace rocprofd::cli
