// A Cluster is the daemons that one command is meant for, and a Host is one of them. The command
// owns its Cluster, and any thread may call through it.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "client/connection/connection.h"
#include "client/connection/slurm.h"

namespace rocprofd::client {

inline constexpr uint64_t kDefaultTimeout = 0;  // For Host::Call().
inline constexpr uint64_t kSlurmTimeoutNs = 10 * kSecond;
inline constexpr size_t kAllAtOnce = SIZE_MAX;

// A Host connects when it is first called, and again after a call that gave UNAVAILABLE.
class Host {
 public:
  Host(std::string name, std::string target, ConnectOptions options)
      : name_(std::move(name)), target_(std::move(target)), options_(std::move(options)) {}

  // Returns the name that the user or Slurm gave. It is empty for this node's daemon by default.
  const std::string& name() const { return name_; }
  // Returns the address in the form that Connection::Open() takes.
  const std::string& target() const { return target_; }

  // Returns what `call(Connection&)` does: a Status or a StatusOr. Connecting and all requests must
  // be done within `timeout_ns`. With kDefaultTimeout each has its own, and waits have no limit.
  template <typename Function>
  std::invoke_result_t<Function, Connection&> Call(uint64_t timeout_ns, Function&& call) {
    ASSIGN_OR_RETURN(Connection connection, Connect(timeout_ns));
    auto result = call(connection);
    if (absl::IsUnavailable(StatusOf(result))) Forget(connection);
    return result;
  }

  // Returns the current connection, if there is one.
  std::optional<Connection> connection();

 private:
  static absl::Status StatusOf(const absl::Status& status) { return status; }
  template <typename T>
  static absl::Status StatusOf(const absl::StatusOr<T>& result) {
    return result.status();
  }

  absl::StatusOr<Connection> Connect(uint64_t timeout_ns);
  void Forget(const Connection& broken);

  const std::string name_;
  const std::string target_;
  ConnectOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

struct ClusterOptions {
  uint64_t slurm_timeout_ns = kSlurmTimeoutNs;
  // Leaves out the nodes of an array's tasks that have ended, if others run.
  bool only_nodes_in_use = false;
  // Waiting for a turn to log in counts against a call's timeout.
  bool is_urgent = false;
};

class Cluster {
 public:
  // `hosts` is a list as ParseHostList() takes it, of targets and of @FILEs with more. Contacts
  // none of them. With a `job`:
  // - If `hosts` is empty, Slurm names the nodes: this one is reached by its socket, and the others
  //   by ssh. Without Slurm there is only this node.
  // - If `hosts` has {}, each node's name is put there.
  // - Otherwise Slurm is asked only for the job's parts, and need not answer.
  static absl::StatusOr<Cluster> Resolve(const std::string& hosts, const std::string& job = "",
                                         const ClusterOptions& options = {});
  // Makes a cluster of one host, without parsing `host` as a list.
  static Cluster Of(const std::string& host, const ConnectOptions& options = {});

  // A cluster has at least one host.
  size_t size() const { return hosts_.size(); }
  Host& host(size_t index) const { return *hosts_[index]; }
  // Returns the job as Selector.job takes it: the raw ids of its parts, if Slurm knows them.
  const std::string& job() const { return job_; }
  // Returns the job as the user gave it.
  const std::string& job_name() const { return job_name_; }
  // The job has no parts unless Slurm has told of it.
  const SlurmJob& slurm_job() const { return slurm_job_; }
  // Whether a process is of the job, if there is one.
  bool HasProcess(const v1::Process& process) const;

  // Calls `call(Connection&)` for all hosts at once, each on a thread of its own, and returns each
  // one's result or error, in their order. Each takes `timeout_ns` at most, whatever the node does,
  // from its turn to log in.
  template <typename Function>
  auto Call(uint64_t timeout_ns, Function&& call) const {
    std::vector<std::invoke_result_t<Function, Connection&>> results(size());
    ForEach([&](size_t index) { results[index] = host(index).Call(timeout_ns, call); });
    return results;
  }

  // Runs `work(index)` for all hosts, `at_once` of them at a time.
  void ForEach(absl::FunctionRef<void(size_t)> work, size_t at_once = kAllAtOnce) const;

 private:
  std::vector<std::unique_ptr<Host>> hosts_;
  std::string job_;
  std::string job_name_;
  SlurmJob slurm_job_;
};

}  // namespace rocprofd::client
