#include "client/connection/cluster.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "client/connection/host_list.h"
#include "client/connection/target.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

constexpr char kPlaceholder[] = "{}";

struct NamedTarget {
  std::string name;
  std::string target;
};

absl::StatusOr<std::vector<std::string>> ReadHostFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxHostListBytes + 1));
  auto hosts = ParseHostList(text);
  RETURN_IF_ERROR(WithContext(hosts.status(), path));
  for (const std::string& host : *hosts)
    RETURN_IF_ERROR(WithContext(ParseTarget(host).status(), path));
  return hosts;
}

absl::StatusOr<std::vector<NamedTarget>> ListedHosts(const std::string& list) {
  if (list.empty()) return std::vector<NamedTarget>(1);
  ASSIGN_OR_RETURN(const std::vector<std::string> entries, ParseHostList(list));
  std::vector<NamedTarget> hosts;
  for (const std::string& entry : entries) {
    std::vector<std::string> names = {entry};
    if (entry.starts_with('@')) {
      ASSIGN_OR_RETURN(names, ReadHostFile(entry.substr(1)));
    }
    for (const std::string& name : names) {
      if (std::ranges::count(hosts, name, &NamedTarget::name) == 0) hosts.push_back({name, name});
    }
    if (hosts.size() > kMaxHosts)
      return absl::InvalidArgumentError(fmt::format("--host may name at most {} hosts", kMaxHosts));
  }
  if (hosts.empty()) return absl::InvalidArgumentError(fmt::format("'{}' names no host", list));
  return hosts;
}

std::vector<NamedTarget> HostsOfJob(const SlurmJob& job, const std::string& pattern,
                                    bool only_in_use) {
  only_in_use &= std::ranges::any_of(job.parts, &SlurmPart::is_running);
  std::vector<NamedTarget> hosts;
  std::set<std::string> known;
  for (const SlurmPart& part : job.parts) {
    for (const std::string& node : part.nodes) {
      if ((only_in_use && !part.is_running) || !known.insert(node).second) continue;
      if (!pattern.empty()) {
        hosts.push_back({node, absl::StrReplaceAll(pattern, {{kPlaceholder, node}})});
      } else {
        hosts.push_back({node, IsThisNode(node) ? "" : "ssh://" + node});
      }
    }
  }
  return hosts;
}

// Users also name hosts because Slurm is down, so a plain job id works without its answer. The name
// of a task or a component, such as 120_4, means nothing without Slurm.
absl::StatusOr<std::optional<SlurmJob>> FindPartsIfPossible(const std::string& job,
                                                            uint64_t timeout_ns) {
  if (job.find_first_of("_+") != std::string::npos) return FindSlurmJob(job, timeout_ns);
  return FindSlurmJob(job, std::min(timeout_ns, 2 * kSecond)).value_or(std::nullopt);
}

// Each host takes a few descriptors, and shells allow 1024 unless asked.
void AllowManyDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

absl::StatusOr<Connection> Host::Connect(uint64_t timeout_ns) {
  const uint64_t began_ns = abi::BoottimeNs();
  const std::scoped_lock lock(mutex_);
  uint64_t prompted_ns = 0;
  if (!connection_) {
    ASSIGN_OR_RETURN(
        connection_,
        Connection::Open(target_,
                         timeout_ns == kDefaultTimeout ? Connection::kOpenTimeoutNs : timeout_ns,
                         options_));
    prompted_ns = connection_->login_ns();
    // Our sessions are with this daemon, so a later connection must not start another.
    if (std::exchange(options_.may_start_daemon, false))
      options_.socket = connection_->target().socket;
  }
  if (timeout_ns == kDefaultTimeout) return *connection_;
  return connection_->Until(began_ns + prompted_ns + timeout_ns);
}

std::optional<Connection> Host::connection() {
  const std::scoped_lock lock(mutex_);
  return connection_ ? std::optional(*connection_) : std::nullopt;
}

void Host::Forget(const Connection& broken) {
  const std::scoped_lock lock(mutex_);
  if (connection_ && connection_->SharesChannelWith(broken)) connection_.reset();
}

absl::StatusOr<Cluster> Cluster::Resolve(const std::string& hosts, const std::string& job,
                                         const ClusterOptions& options) {
  Cluster cluster;
  cluster.job_ = cluster.job_name_ = ValidUtf8(std::string(absl::StripAsciiWhitespace(job)));
  const bool is_pattern = absl::StrContains(hosts, kPlaceholder);
  const bool needs_nodes = hosts.empty() || is_pattern;
  std::optional<SlurmJob> found;
  if (!cluster.job_.empty()) {
    const auto find = needs_nodes ? FindSlurmJob : FindPartsIfPossible;
    ASSIGN_OR_RETURN(found, find(cluster.job_, options.slurm_timeout_ns));
  }
  if (found) {
    cluster.slurm_job_ = *found;
    cluster.job_ = absl::StrJoin(
        found->parts, ",", [](std::string* list, const SlurmPart& part) { *list += part.raw_id; });
  }
  std::vector<NamedTarget> named;
  if (found && needs_nodes) {
    named = HostsOfJob(*found, hosts, options.only_nodes_in_use);
  } else if (is_pattern) {
    return absl::InvalidArgumentError(
        fmt::format("the {{}} in --host stands for the nodes of a Slurm job, but {}",
                    job.empty() ? "there is no --job" : "this machine has no Slurm"));
  } else {
    ASSIGN_OR_RETURN(named, ListedHosts(hosts));
  }
  for (NamedTarget& host : named) {
    RETURN_IF_ERROR(ParseTarget(host.target).status());
    cluster.hosts_.push_back(
        std::make_unique<Host>(std::move(host.name), std::move(host.target),
                               ConnectOptions{.may_prompt = named.size() == 1,
                                              .hosts = named.size(),
                                              .is_urgent = options.is_urgent}));
  }
  if (cluster.size() > 1) AllowManyDescriptors();
  return cluster;
}

bool Cluster::HasProcess(const v1::Process& process) const {
  if (job_.empty()) return true;
  for (const absl::string_view typed : absl::StrSplit(job_, ',')) {
    const absl::string_view id = absl::StripAsciiWhitespace(typed);
    if (!id.empty() && (absl::EqualsIgnoreCase(id, process.job()) ||
                        absl::EqualsIgnoreCase(id, process.job_sluid())))
      return true;
  }
  return false;
}

Cluster Cluster::Of(const std::string& host, const ConnectOptions& options) {
  Cluster cluster;
  cluster.hosts_.push_back(std::make_unique<Host>(host, host, options));
  return cluster;
}

void Cluster::ForEach(absl::FunctionRef<void(size_t)> work, size_t at_once) const {
  std::atomic<size_t> next = 0;
  auto work_through = [&] {
    for (size_t index = next++; index < size(); index = next++) work(index);
  };
  std::vector<std::jthread> others(std::min(size(), at_once) - 1);
  for (std::jthread& thread : others) thread = std::jthread(work_through);
  work_through();
}

}  // namespace rocprofd::client
