#include "daemon/sources/thread_trace/process_trace.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

void AddCounts(const abi::ThreadTraceMemory& memory, v1::ThreadTraceAccount& account) {
  account.set_traces(account.traces() + memory.traces);
  account.set_given_up(account.given_up() + memory.given_up);
  account.set_refused(account.refused() + memory.refused);
}

void CountStream(uint16_t status, v1::ThreadTraceAccount& account) {
  if (status == ROCPROFD_TRACE_BUFFER_FULL) {
    account.set_full_streams(account.full_streams() + 1);
  } else if (status == ROCPROFD_TRACE_MEMORY_FAULT) {
    account.set_faulted_streams(account.faulted_streams() + 1);
  } else if (status == ROCPROFD_TRACE_NOT_ALONE) {
    account.set_not_alone_streams(account.not_alone_streams() + 1);
  } else if (status != ROCPROFD_TRACE_WHOLE) {
    account.set_cut_short_streams(account.cut_short_streams() + 1);
  }
}

}  // namespace

void ProcessTrace::Offer(const abi::ThreadTraceOffer& offer) {
  auto channel = TraceChannel::Offer(recording_.process()->producer()->socket(), offer);
  if (channel.ok()) {
    channels_.push_back(*std::move(channel));
  } else {
    account_.set_error(MessageOf(channel.status()));
  }
}

size_t ProcessTrace::Poll(bool has_room, AskForGpu ask_for_gpu) {
  if (!recording_.is_attached()) Close();
  size_t chunks = 0;
  for (std::unique_ptr<TraceChannel>& channel : channels_) {
    if (has_room) chunks += TakeChunks(*channel);
    if (channel->ended() || !Answer(*channel, ask_for_gpu)) Close(std::move(channel));
  }
  std::erase(channels_, nullptr);
  return chunks;
}

void ProcessTrace::RequestEnd() {
  ending_ = true;
  for (const auto& channel : channels_) channel->RequestEnd();
}

void ProcessTrace::Close() {
  for (auto& channel : std::exchange(channels_, {})) Close(std::move(channel));
}

v1::ThreadTraceAccount ProcessTrace::Describe() const {
  v1::ThreadTraceAccount account = account_;
  for (const auto& channel : channels_) AddCounts(channel->memory_untrusted(), account);
  return account;
}

bool ProcessTrace::Answer(TraceChannel& channel, AskForGpu ask_for_gpu) {
  if (ending_) return channel.granted();
  // The agent counts the iterations.
  if (const std::optional<uint32_t> kernel_id = channel.Question()) {
    const std::optional<bool> is_chosen = recording_.MatchesKernelName(*kernel_id);
    is_chosen ? channel.Answer(*kernel_id, *is_chosen) : recording_.process()->CatchUp();
  }
  if (!channel.wants_gpu()) return true;
  const absl::StatusOr<Loan> loan = ask_for_gpu(channel.gpu_id(), *recording_.process());
  if (!loan.ok()) {
    account_.set_error(MessageOf(loan.status()));
  } else if (*loan == Loan::kGranted) {
    channel.Grant();
  } else if (*loan == Loan::kRefused) {
    channel.Refuse();
  }
  return loan.ok();
}

size_t ProcessTrace::TakeChunks(TraceChannel& channel) {
  return channel.TakeChunks([&](const rocprofd_shader_data_t& chunk) {
    if (chunk.is_last) CountStream(chunk.record.status, account_);
    recording_.Add(chunk.record);
  });
}

void ProcessTrace::Close(std::unique_ptr<TraceChannel> channel) {
  const bool ended = channel->ended();  // First, so that the chunks below are the last.
  const uint32_t delivered = channel->memory_untrusted().traces;
  const uint32_t begun = channel->memory_untrusted().traces_begun;
  TakeChunks(*channel);
  AddCounts(channel->memory_untrusted(), account_);
  account_.set_lost(account_.lost() + begun - std::min(begun, delivered));
  if (ended && account_.error().empty()) account_.set_error(channel->error());
  if (!channel->granted()) return;
  const bool is_off = ended && !channel->may_be_on();
  is_off ? holders_.Remove(channel->gpu_id()) : holders_.Orphan(std::move(channel));
}

std::vector<std::string> ExplainThreadTrace(const v1::ThreadTraceAccount& account) {
  std::vector<std::string> problems;
  auto add = [&](uint64_t count, std::string_view singular, std::string_view plural,
                 fmt::format_string<std::string> text) {
    if (count != 0) problems.push_back(fmt::format(text, Counted(count, singular, plural)));
  };
  if (!account.error().empty()) problems.push_back("could not go on tracing: " + account.error());
  add(account.full_streams(), "thread-trace stream", {},
      "filled the buffer of {}; raise --att-buffer-size, or trace fewer engines or SIMDs");
  add(account.faulted_streams(), "thread-trace stream", {},
      "had a memory fault in {}; check dmesg, and trace again");
  add(account.cut_short_streams(), "thread-trace stream", {},
      "had {} stopped before the kernel ended; trace for longer");
  add(account.not_alone_streams(), "thread-trace stream", {},
      "gave up serializing {}, since another kernel could be held back no longer; if they do not "
      "wait for each other, raise --att-serialize-timeout");
  add(account.given_up(), "dispatch", "dispatches",
      "gave up the thread trace of {}, which could be held back no longer; if kernels do not wait "
      "for each other, raise --att-serialize-timeout");
  add(account.refused(), "dispatch", "dispatches",
      "ran {} untraced while another process had the GPU's trace hardware; choose one with --pid");
  add(account.lost(), "thread trace", {},
      "began {} that it never delivered; it must be alive and running when a trace ends");
  return problems;
}

}  // namespace rocprofd::daemon
