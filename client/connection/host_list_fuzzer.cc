// An input is a list of hosts. It is refused as wrong usage, or else keeps to the limits and names
// nothing that ssh could take for an option, or a shell for syntax.

#include <set>

#include "base/fuzzing.h"
#include "client/connection/host_list.h"
#include "client/connection/target.h"

namespace rocprofd::fuzzing {
namespace {

bool IsInert(const std::string& name) {
  constexpr char kInert[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:";
  return !name.starts_with('-') && name.find_first_not_of(kInert) == name.npos;
}

}  // namespace

std::vector<std::string> Seeds() {
  return {"\xEF\xBB\xBFn[08-10,15]x[1-2], gpu7:4317 # two racks\r\nssh://me@[::1]:22/run/a.sock\n",
          "unix:/run/rocprofd/client.sock,me@node.example"};
}

void Run(std::string_view input) {
  const absl::StatusOr<std::vector<std::string>> hosts = client::ParseHostList(input);
  if (!hosts.ok()) return Check(absl::IsInvalidArgument(hosts.status()));
  Check(hosts->size() <= client::kMaxHosts);
  Check(std::set<std::string_view>(hosts->begin(), hosts->end()).size() == hosts->size());
  for (const std::string& host : *hosts) {
    Check(!host.empty() && host.size() <= client::kMaxHostBytes);
    const absl::StatusOr<client::Target> target = client::ParseTarget(host);
    Check(target.ok() ? IsInert(target->user) && IsInert(target->machine)
                      : absl::IsInvalidArgument(target.status()));
  }
}

}  // namespace rocprofd::fuzzing
