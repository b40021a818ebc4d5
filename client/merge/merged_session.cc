#include "client/merge/merged_session.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace rocprofd::merge {
namespace {

// The limit is on the problems that nodes report. A missing node is always named.
constexpr int kMaxProblems = 64;

bool HasEnded(const v1::Session& session) { return session.state() >= v1::SESSION_STATE_FINISHED; }

// A fault's GPU indexes stay those of its node, since the program's own messages have those too.
void TranslateFault(const NodePart& part, v1::GpuFault& fault) {
  fault.set_time_ns(part.Time(fault.time_ns()));
  fault.set_gpu_id(part.GpuId(fault.gpu_id()));
  if (fault.nearest().has_gpu_id())
    fault.mutable_nearest()->set_gpu_id(part.GpuId(fault.nearest().gpu_id()));
  if (fault.freed().has_gpu_id())
    fault.mutable_freed()->set_gpu_id(part.GpuId(fault.freed().gpu_id()));
}

// Puts a node's session in the capture's terms, and begins each of its sentences with the node's
// title.
v1::Session Translated(const NodePart& part) {
  v1::Session session = *part.session;
  if (session.has_created()) part.Translate(*session.mutable_created());
  if (session.has_started()) part.Translate(*session.mutable_started());
  if (session.has_stopped()) part.Translate(*session.mutable_stopped());
  v1::Completeness& completeness = *session.mutable_completeness();
  for (v1::ProcessAccount& account : *completeness.mutable_processes()) {
    part.Translate(*account.mutable_process());
    for (v1::GpuFault& fault : *account.mutable_gpu_faults()) TranslateFault(part, fault);
    if (!account.has_death()) continue;
    v1::Death& death = *account.mutable_death();
    death.set_time_ns(part.Time(death.time_ns()));
    if (death.has_gpu_fault()) TranslateFault(part, *death.mutable_gpu_fault());
  }
  auto add_title = [&](google::protobuf::RepeatedPtrField<std::string>* sentences) {
    for (std::string& sentence : *sentences) sentence.insert(0, part.title + ": ");
  };
  add_title(completeness.mutable_gpu_faults());
  add_title(completeness.mutable_deaths());
  add_title(completeness.mutable_problems());
  if (session.has_pc_sampling()) add_title(session.mutable_pc_sampling()->mutable_problems());
  if (session.has_counting()) {
    add_title(session.mutable_counting()->mutable_problems());
    for (v1::CounterPlan& plan : *session.mutable_counting()->mutable_plans()) {
      for (uint32_t& gpu_id : *plan.mutable_gpu_ids()) gpu_id = part.GpuId(gpu_id);
    }
  }
  return session;
}

// The merged session lasts from the first start to the last stop.
void AddLifetime(const v1::Session& one, v1::Session& all) {
  if (one.has_started() &&
      (!all.has_started() || one.started().boottime_ns() < all.started().boottime_ns()))
    *all.mutable_started() = one.started();
  if (one.stopped().boottime_ns() > all.stopped().boottime_ns()) {
    *all.mutable_stopped() = one.stopped();
    all.set_stop_reason(one.stop_reason());
    all.set_stop_message(one.stop_message());
  }
  if (HasEnded(one) && HasEnded(all)) {
    all.set_state(std::max(one.state(), all.state()));
  } else if (one.state() != all.state()) {
    all.set_state(v1::SESSION_STATE_RUNNING);
  }
}

void AddBuffers(const v1::Session& one, v1::Session& all) {
  for (int i = 0; i < std::min(one.buffers_size(), all.buffers_size()); ++i) {
    const v1::BufferStatus& more = one.buffers(i);
    v1::BufferStatus& sum = *all.mutable_buffers(i);
    sum.set_stored_bytes(sum.stored_bytes() + more.stored_bytes());
    sum.set_held(sum.held() + more.held());
    sum.set_dropped(sum.dropped() + more.dropped());
    sum.set_evicted(sum.evicted() + more.evicted());
    sum.set_destroyed(sum.destroyed() && more.destroyed());
  }
}

void Add(const v1::KindCount& more, v1::KindCount& sum) {
  sum.set_kind(more.kind());
  sum.set_produced(sum.produced() + more.produced());
  sum.set_delivered(sum.delivered() + more.delivered());
  sum.set_dropped(sum.dropped() + more.dropped());
}

void Add(const v1::Completeness& more, v1::Completeness& sum) {
  sum.set_complete(sum.complete() && more.complete());
  sum.set_produced(sum.produced() + more.produced());
  sum.set_delivered(sum.delivered() + more.delivered());
  sum.set_dropped(sum.dropped() + more.dropped());
  sum.set_evicted(sum.evicted() + more.evicted());
  sum.mutable_processes()->MergeFrom(more.processes());
  for (const v1::KindCount& count : more.device_counts()) {
    auto& counts = *sum.mutable_device_counts();
    const auto same = std::ranges::find(counts, count.kind(), &v1::KindCount::kind);
    Add(count, same != counts.end() ? *same : *counts.Add());
  }
  sum.mutable_problems()->MergeFrom(more.problems());
  sum.mutable_deaths()->MergeFrom(more.deaths());
  sum.mutable_gpu_faults()->MergeFrom(more.gpu_faults());
  if (sum.delivered() != 0) sum.clear_empty_reason();
}

void Add(const v1::PcSamplingAccount& more, v1::PcSamplingAccount& sum) {
  if (!sum.has_setting()) *sum.mutable_setting() = more.setting();
  sum.set_slots_read(sum.slots_read() + more.slots_read());
  sum.set_unattributed(sum.unattributed() + more.unattributed());
  sum.mutable_problems()->MergeFrom(more.problems());
}

// GPUs with equal plans share one, so that a report adds their counts together.
void Add(const v1::CountingAccount& more, v1::CountingAccount& sum) {
  google::protobuf::util::MessageDifferencer differencer;
  differencer.IgnoreField(v1::CounterPlan::descriptor()->FindFieldByName("gpu_ids"));
  for (const v1::CounterPlan& plan : more.plans()) {
    auto& plans = *sum.mutable_plans();
    const auto same = std::find_if(plans.begin(), plans.end(), [&](const v1::CounterPlan& known) {
      return differencer.Compare(known, plan);
    });
    if (same == plans.end()) {
      *plans.Add() = plan;
      continue;
    }
    for (const uint32_t gpu_id : plan.gpu_ids()) {
      if (std::ranges::count(same->gpu_ids(), gpu_id) == 0) same->add_gpu_ids(gpu_id);
    }
  }
  sum.mutable_problems()->MergeFrom(more.problems());
}

void Shorten(google::protobuf::RepeatedPtrField<std::string>& sentences) {
  if (const int more = sentences.size() - kMaxProblems; more > 0) {
    sentences.DeleteSubrange(kMaxProblems, more);
    sentences.Add(fmt::format("There are {} more; each process's account has its own.", more));
  }
}

// Files may have been recorded with different flags.
void AddKinds(const v1::Trace& more, v1::Trace& all) {
  for (const int kind : more.kinds()) {
    if (std::ranges::count(all.kinds(), kind) == 0) all.add_kinds(static_cast<v1::Kind>(kind));
  }
  if (more.has_thread_trace() && !all.has_thread_trace())
    *all.mutable_thread_trace() = more.thread_trace();
  if (more.has_counting() && !all.has_counting()) *all.mutable_counting() = more.counting();
}

void AddGpus(const NodePart& part, uint32_t first_node_id, v1::Node& all) {
  for (v1::Gpu gpu : part.node.gpus()) {
    gpu.set_gpu_id(part.GpuId(gpu.gpu_id()));
    if (std::ranges::count(all.gpus(), gpu.gpu_id(), &v1::Gpu::gpu_id) != 0) continue;
    if (!part.is_only_node) {
      if (!part.has_several_nodes()) {
        gpu.set_hostname(part.hostname);
        gpu.set_index_on_host(gpu.index());
      }
      gpu.set_index(all.gpus_size());
      gpu.set_node_id(first_node_id + gpu.index());
    }
    *all.add_gpus() = std::move(gpu);
  }
}

void AddNodeAccount(const NodePart& part, v1::Session& all) {
  if (part.session && part.has_several_nodes()) {
    for (v1::NodeAccount account : part.session->nodes()) {
      account.set_clock_offset_ns(static_cast<uint64_t>(account.clock_offset_ns()) +
                                  part.offset.offset_ns);
      account.set_clock_error_ns(account.clock_error_ns() + part.offset.error_ns);
      *all.add_nodes() = std::move(account);
    }
    return;
  }
  v1::NodeAccount& account = *all.add_nodes();
  account.set_host(ValidUtf8(part.host));
  account.set_hostname(part.hostname);
  if (part.session) account.set_session_id(part.session->id());
  account.set_clock_offset_ns(part.offset.offset_ns);
  account.set_clock_error_ns(part.offset.error_ns);
  if (part.status.ok()) return;
  account.set_error(ValidUtf8(MessageOf(part.status)));
  all.mutable_completeness()->set_complete(false);
  all.mutable_completeness()->add_problems(
      fmt::format("Node {} is missing: {}.", account.host(), account.error()));
}

}  // namespace

v1::Node MergeNodes(std::span<const NodePart> parts) {
  v1::Node all;
  uint32_t first_node_id = 1;
  for (const NodePart& part : parts) {
    if (!part.status.ok()) continue;
    if (!all.has_clock()) {
      if (part.is_only_node) {
        all.set_hostname(part.node.hostname());
        all.set_boot_id(part.node.boot_id());
      }
      all.set_daemon_version(part.node.daemon_version());
      *all.mutable_cpus() = part.node.cpus();
      for (const v1::Cpu& cpu : all.cpus())
        first_node_id = std::max(first_node_id, cpu.node_id() + 1);
      *all.mutable_clock() = part.node.clock();
      part.Translate(*all.mutable_clock());
    }
    AddGpus(part, first_node_id, all);
  }
  return all;
}

v1::Session MergeSessions(std::span<const NodePart> parts) {
  std::optional<v1::Session> merged;
  for (const NodePart& part : parts) {
    if (!part.status.ok() || !part.session) continue;
    const v1::Session one = Translated(part);
    if (!merged) {
      merged = one;
      continue;
    }
    AddLifetime(one, *merged);
    AddBuffers(one, *merged);
    AddKinds(one.config().trace(), *merged->mutable_config()->mutable_trace());
    Add(one.completeness(), *merged->mutable_completeness());
    if (one.has_pc_sampling()) Add(one.pc_sampling(), *merged->mutable_pc_sampling());
    if (one.has_counting()) Add(one.counting(), *merged->mutable_counting());
  }
  v1::Session all = std::move(merged).value_or(v1::Session());
  if (!HasEnded(all)) {
    all.clear_stopped();
    all.clear_stop_reason();
    all.clear_stop_message();
  }
  Shorten(*all.mutable_completeness()->mutable_problems());
  Shorten(*all.mutable_completeness()->mutable_deaths());
  Shorten(*all.mutable_completeness()->mutable_gpu_faults());
  all.clear_nodes();
  std::set<uint32_t> listed;
  for (const NodePart& part : parts) {
    if (!part.is_only_node && listed.insert(part.index).second) AddNodeAccount(part, all);
  }
  return all;
}

}  // namespace rocprofd::merge
