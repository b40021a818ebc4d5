#include "client/connection/target.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::client {
namespace {

bool TakeScheme(absl::string_view& text, absl::string_view scheme) {
  if (!absl::StartsWithIgnoreCase(text, scheme)) return false;
  text.remove_prefix(scheme.size());
  return true;
}

// ssh hands names to a shell in a ProxyCommand, and takes a leading dash for an option.
bool IsPlainName(std::string_view name, std::string_view punctuation) {
  return !name.empty() && name[0] != '-' && std::ranges::all_of(name, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != punctuation.npos;
  });
}

// "[USER@]MACHINE[:PORT]", where an IPv6 address stands in brackets.
bool ParseAuthority(absl::string_view text, Target& target) {
  if (const size_t at = text.rfind('@'); at != text.npos) {
    target.user = std::string(text.substr(0, at));
    text.remove_prefix(at + 1);
    if (!IsPlainName(target.user, "._-@")) return false;
  }
  if (const size_t colon = text.rfind(':'); colon != text.npos && text.back() != ']') {
    uint32_t port = 0;
    if (!absl::SimpleAtoi(text.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX)
      return false;
    target.port = port;
    text = text.substr(0, colon);
  }
  const bool is_ipv6 = absl::StartsWith(text, "[") && absl::EndsWith(text, "]");
  target.machine = std::string(is_ipv6 ? text.substr(1, text.size() - 2) : text);
  return IsPlainName(target.machine, is_ipv6 ? ":." : "._-");
}

}  // namespace

absl::StatusOr<Target> ParseTarget(const std::string& host) {
  if (host.empty()) {
    const char* directory = std::getenv(abi::kRuntimeDirVariable);
    return Target{.socket = fmt::format(
                      "{}/{}", directory && *directory ? directory : abi::kDefaultRuntimeDir,
                      abi::kClientSocketName)};
  }
  absl::string_view rest = host;
  if (TakeScheme(rest, "unix:") && !rest.empty()) return Target{.socket = std::string(rest)};

  Target target{.transport = Target::Transport::kSsh};
  if (TakeScheme(rest, "ssh://")) {
    const size_t slash = std::min(rest.find('/'), rest.size());
    if (rest.size() > slash + 1) target.socket = std::string(rest.substr(slash));
    if (ParseAuthority(rest.substr(0, slash), target)) return target;
  } else if (ParseAuthority(rest, target)) {
    if (target.port != 0) target.transport = Target::Transport::kTls;
    if (target.port == 0 || target.user.empty()) return target;
  }
  return absl::InvalidArgumentError(fmt::format(
      "'{}' is not a host; give ssh://[USER@]NAME[:PORT], NAME:PORT for TLS, or unix:SOCKET",
      Printable(host)));
}

std::string SshHostOf(const Target& target) {
  const bool is_ipv6 = absl::StrContains(target.machine, ':');
  return fmt::format("ssh://{}{}{}{}", target.user.empty() ? "" : target.user + "@",
                     is_ipv6 ? "[" + target.machine + "]" : target.machine,
                     target.port != 0 ? fmt::format(":{}", target.port) : "", target.socket);
}

absl::StatusOr<std::string> RuntimeDirectoryOf(const std::string& host) {
  ASSIGN_OR_RETURN(const Target target, ParseTarget(host));
  if (target.transport != Target::Transport::kUnix) {
    return absl::InvalidArgumentError(fmt::format(
        "an agent needs the daemon of its own node, which {} is not; run this there, or use "
        "`run` with --host ssh://NAME",
        host));
  }
  std::error_code error;
  return std::filesystem::absolute(target.socket, error).parent_path().string();
}

}  // namespace rocprofd::client
