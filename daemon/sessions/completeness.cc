#include "daemon/sessions/completeness.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.h"
#include "capture/gpu_faults.h"
#include "capture/schema.h"

namespace rocprofd::daemon {
namespace {

std::string TheRest(uint64_t count) {
  return fmt::format("There are {} more; each process's account has its own.",
                     count - kMaxProblems);
}

// A tag selects the processes of one command, as `rocprofctl run` does.
bool IsOfCommand(const v1::Session& session) { return !session.config().selector().tag().empty(); }

std::string Explain(v1::Gap gap, const v1::Process& process, const v1::Session& session) {
  switch (gap) {
    case v1::GAP_NO_AGENT:
      if (IsOfCommand(session)) {
        return "used a GPU but was not recorded: no agent has connected from it; have whatever "
               "starts it pass on LD_PRELOAD and the variables HSA_TOOLS_* and ROCPROFD_*";
      }
      [[fallthrough]];
    case v1::GAP_PASSIVE_AGENT:
      return "used a GPU but was not recorded: " + process.reason();
    case v1::GAP_JOINED_LATE:
      return "began to record late, because it or the daemon was stopped, restarted or starved; "
             "ask for a time after `rocprofctl ps` has listed its agent";
    case v1::GAP_GONE_UNSEEN:
      return "came and went while the daemon was stopped or starved, or past its limits on agents; "
             "record it again";
    case v1::GAP_OUTLIVED_SESSION:
      return "was still running when the command ended; have the command wait for it";
    case v1::GAP_RANGE_ENDS_DROPPED:
      return "dropped the ends of some ranges, which therefore seem open; record less, or use "
             "--ring-wait";
    case v1::GAP_OVER_QUOTA:
      return "had more names or records than its owner's --memory-quota had room for; raise that, "
             "or run fewer sessions at once";
    case v1::GAP_UNREAD:
      return "wrote more than its owner's share of the daemon could read in time; record less";
    case v1::GAP_CODE_MISSING:
      return "ran code whose bytes never arrived, so its instructions cannot be shown; keep the "
             "file that it was loaded from in place, and the process running";
    case v1::GAP_DISCONNECTED:
      return "lost its connection, probably by closing descriptors that it did not open; have it "
             "close them before it first uses a GPU";
    case v1::GAP_CORRUPT_DATA:
      return "sent data that were not records, probably by writing to memory that it does not own";
    case v1::GAP_UNTRACED_QUEUE:
      return "used a queue that cannot be traced, so its kernels and copies there are absent; have "
             "it make its queues, reserve their packets and ring their doorbells through HSA's "
             "functions";
    case v1::GAP_UNKNOWN_PACKET:
      return "submitted packets of a type that the agent does not know, which may have launched "
             "kernels; upgrade rocprofd";
    case v1::GAP_UNSEEN_COPIES:
      return "copied memory in a way that the agent cannot read, such as on an SDMA queue of its "
             "own, so those copies are absent; have it copy through HIP's or HSA's functions, or "
             "leave copies out of the session";
    case v1::GAP_UNKNOWN_RUNTIME:
      return "ran on a ROCm with functions that the agent does not know, which may have submitted "
             "work; upgrade rocprofd";
    case v1::GAP_TIMES_TAKEN:
      return "has dispatches without times, since a profiler that was loaded before the agent took "
             "their signals; start it with `rocprofctl exec`, or without the other profiler";
    case v1::GAP_TOO_MANY_RANGES:
      return "had so many ranges open that the oldest were not followed to their ends; have it end "
             "its ranges, or leave markers out with --kernel-trace";
    case v1::GAP_TOO_MUCH_IN_FLIGHT:
      return "had so many dispatches or copies in flight that some have no times; have it wait for "
             "its work more often, or raise rocprofd's --ring-size";
    case v1::GAP_LOST_IN_RESTART:
      return "has no records of part of this time, since the daemon or the node was restarted; ask "
             "for another time with --at and --last";
    case v1::GAP_UNSEEN_CALLS:
    case v1::GAP_UNSEEN_MARKERS:
    case v1::GAP_UNSEEN_COLLECTIVES:
      return fmt::format(
          "has {} library that the agent could not get in front of, so calls to it are absent; "
          "preload the agent as `rocprofctl exec` does, and use a shared build of that library, "
          "linked without -nostartfiles and not opened with dlmopen",
          gap == v1::GAP_UNSEEN_CALLS     ? "a HIP"
          : gap == v1::GAP_UNSEEN_MARKERS ? "a ROCTx"
                                          : "an RCCL");
    case v1::GAP_NO_ADDRESS_SPACE:
      return "had no address space to spare for shared memory; raise its `ulimit -v`";
    case v1::GAP_PAUSES_MISSED:
      return "paused and resumed faster than the daemon could follow, so it has records from some "
             "of its pauses; have it call roctxProfilerPause less often";
    case v1::GAP_NO_SCRATCH_EVENTS:
      return "ran on a ROCm that does not report scratch memory; use ROCm 6.2 or later, or read "
             "each dispatch's scratch size with --kernel-trace";
    case v1::GAP_NO_DRIVER_EVENTS:
      return "could not listen to all of the driver's events; use Linux 6.1 or later, or AMD's own "
             "driver, and leave the process a descriptor to spare for each GPU";
    case v1::GAP_DRIVER_EVENTS_LOST:
      return "had more driver events than the driver could queue, so some are absent; prefetch its "
             "managed memory, or leave out --kfd-trace";
    case v1::GAP_UNSPECIFIED:
    case v1::Gap_INT_MIN_SENTINEL_DO_NOT_USE_:
    case v1::Gap_INT_MAX_SENTINEL_DO_NOT_USE_:
      break;
  }
  return "has a gap";
}

std::string Explain(const v1::Death& death) {
  if (death.has_exit_status()) return fmt::format("exited with status {}", death.exit_status());
  if (!death.has_signal()) return "ended without calling exit(), by a signal or by _exit()";
  const char* name = sigabbrev_np(static_cast<int>(death.signal()));
  return fmt::format(
      "was killed by {}{}",
      name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", death.signal()),
      death.out_of_memory() ? ", probably from the OOM killer, which has struck in its cgroup"
                            : "");
}

// The first to die is the likeliest cause of the others' deaths.
void ListDeaths(v1::Completeness& all) {
  std::vector<const v1::ProcessAccount*> dead;
  for (const v1::ProcessAccount& account : all.processes()) {
    if (account.has_death()) dead.push_back(&account);
  }
  std::ranges::stable_sort(dead, {}, [](const auto* one) { return one->death().time_ns(); });
  all.clear_deaths();
  for (const v1::ProcessAccount* account : dead) {
    if (std::cmp_equal(all.deaths_size(), kMaxProblems))
      return all.add_deaths(TheRest(dead.size()));
    const v1::Death& death = account->death();
    all.add_deaths(fmt::format(
        "{} {}{}.", Who(account->process()), Explain(death),
        death.has_gpu_fault() ? fmt::format(" after a {}", capture::GpuFaultName(death.gpu_fault()))
                              : ""));
  }
}

void ListGpuFaults(v1::Completeness& all) {
  std::vector<std::pair<const v1::GpuFault*, const v1::Process*>> faults;
  for (const v1::ProcessAccount& account : all.processes()) {
    for (const v1::GpuFault& fault : account.gpu_faults())
      faults.emplace_back(&fault, &account.process());
  }
  std::ranges::stable_sort(faults, {}, [](const auto& one) { return one.first->time_ns(); });
  all.clear_gpu_faults();
  for (const auto& [fault, process] : faults) {
    if (std::cmp_equal(all.gpu_faults_size(), kMaxProblems))
      return all.add_gpu_faults(TheRest(faults.size()));
    all.add_gpu_faults(
        fmt::format("{}{} {}.", Who(*process),
                    process->has_rank() ? fmt::format(", rank {},", process->rank()) : "",
                    capture::DescribeGpuFault(*fault)));
  }
}

std::string RemedyForDrops(const v1::Session& session, v1::Kind kind) {
  for (int i = 0; i < session.buffers_size(); ++i) {
    const v1::BufferConfig& config = session.config().buffers(i);
    if (std::ranges::count(config.kinds(), kind) == 0) continue;
    if (session.buffers(i).destroyed()) return "their buffer was destroyed before it was flushed";
    if (config.policy() == v1::POLICY_DISCARD) {
      return "if the buffer is full, raise --buffer-size or choose another --policy";
    }
  }
  if (kind == v1::KIND_PC_SAMPLE && session.pc_sampling().setting().has_interval()) {
    return "raise --pc-sampling-interval";  // No setting enlarges the runtime's own buffer.
  }
  return "record less, start the program with --ring-wait, or raise the daemon's --ring-size";
}

}  // namespace

std::string Who(const v1::Process& process) {
  return fmt::format("Process {} ({})", process.pid(), process.name());
}

bool WasCutShort(const v1::Session& session) {
  const v1::StopReason reason = session.stop_reason();
  // A session that has no other end is meant to last as long as its client.
  if (reason == v1::STOP_REASON_CLIENT_GONE)
    return session.config().duration_ns() != 0 || IsOfCommand(session);
  return reason == v1::STOP_REASON_QUOTA || reason == v1::STOP_REASON_STORAGE_ERROR ||
         reason == v1::STOP_REASON_DAEMON_DIED || reason == v1::STOP_REASON_DAEMON_STOPPED ||
         reason == v1::STOP_REASON_LEASE_EXPIRED || reason == v1::STOP_REASON_GPU_GONE ||
         reason == v1::STOP_REASON_GPU_SHARED;
}

void SumUp(v1::StoredSession& state) {
  v1::Session& session = *state.mutable_session();
  v1::Completeness& all = *session.mutable_completeness();
  all.clear_problems();
  uint64_t problems = 0, delivered = 0, dropped = 0, evicted = 0;
  auto add_problem = [&](const std::string& problem) {
    if (++problems <= kMaxProblems) all.add_problems(problem);
  };
  if (WasCutShort(session)) {
    add_problem(fmt::format("The session was cut short: {}.", session.stop_message()));
  } else if (session.has_stopped() && !session.has_started()) {
    add_problem("The session was stopped before it began; let it wait for its start or its lease.");
  }
  for (const std::string& problem : state.other_problems()) add_problem(problem);
  auto add_counts = [&](const std::string& who, const auto& counts) {
    for (const v1::KindCount& count : counts) {
      delivered += count.delivered();
      dropped += count.dropped();
      if (count.dropped() == 0) continue;
      const capture::Schema* schema = capture::FindSchema(count.kind());
      add_problem(fmt::format("{} dropped {} of {}; {}.", who, count.dropped(),
                              schema ? Counted(count.produced(), schema->singular, schema->plural)
                                     : Counted(count.produced(), "record"),
                              RemedyForDrops(session, count.kind())));
    }
  };
  for (const v1::ProcessAccount& account : all.processes()) {
    const std::string who = Who(account.process());
    for (const int gap : account.gaps()) {
      add_problem(fmt::format("{} {}.", who,
                              Explain(static_cast<v1::Gap>(gap), account.process(), session)));
    }
    add_counts(who, account.counts());
  }
  add_counts("The GPUs", all.device_counts());
  if (problems > kMaxProblems) all.add_problems(TheRest(problems));
  ListDeaths(all);
  ListGpuFaults(all);
  for (const v1::BufferStatus& buffer : session.buffers()) evicted += buffer.evicted();
  all.set_produced(delivered + dropped);
  all.set_delivered(delivered);
  all.set_dropped(dropped);
  all.set_evicted(evicted);
  all.set_complete(problems == 0);
}

std::string WhyEmpty(const v1::Session& session, const std::string& no_gpu_reason,
                     uint64_t filtered_out, bool has_paused) {
  const v1::Completeness& all = session.completeness();
  if (!session.has_started()) return "the session had not reached its start time";
  if (all.dropped() != 0) return "every record was dropped";
  if (filtered_out != 0) {
    return "the kernel filter left out " + Counted(filtered_out, "dispatch", "dispatches");
  }
  if (has_paused) return "the program had paused its profiling with roctxProfilerPause";
  if (!session.counting().problems().empty()) return "no count could be taken or kept";
  if (session.has_pc_sampling() && !all.processes().empty()) {
    return "no kernel of its processes was running when the GPU was sampled";
  }
  const auto with_agent = std::ranges::count_if(
      all.processes(),
      [](const v1::ProcessAccount& account) { return account.process().reason().empty(); });
  if (with_agent == 0) {
    if (!no_gpu_reason.empty()) return "this node has no GPU: " + no_gpu_reason;
    return "no matching process used a GPU with the agent loaded; `rocprofctl ps` lists those that "
           "do";
  }
  std::vector<std::string> kinds;
  for (const int kind : session.config().trace().kinds()) {
    kinds.emplace_back(capture::FindSchema(kind)->plural);
  }
  return fmt::format("{} took part, but made no {}", Counted(with_agent, "process", "processes"),
                     absl::StrJoin(kinds, " or "));
}

}  // namespace rocprofd::daemon
