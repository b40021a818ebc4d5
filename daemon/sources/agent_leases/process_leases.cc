#include "daemon/sources/agent_leases/process_leases.h"

namespace rocprofd::daemon {
namespace {

void AddCounts(const abi::LeaseMemory& memory, LeaseTally& tally) {
  tally.results += memory.results;
  tally.given_up += memory.given_up;
  tally.refused += memory.refused;
}

void CountStream(uint16_t status, LeaseTally& tally) {
  if (status == ROCPROFD_TRACE_BUFFER_FULL) {
    ++tally.full;
  } else if (status == ROCPROFD_TRACE_MEMORY_FAULT) {
    ++tally.faulted;
  } else if (status == ROCPROFD_TRACE_NOT_ALONE) {
    ++tally.not_alone;
  } else if (status != ROCPROFD_TRACE_WHOLE) {
    ++tally.cut_short;
  }
}

}  // namespace

void ProcessLeases::Offer(const LeaseTerms& terms) {
  auto channel = LeaseChannel::Offer(recording_.process()->producer()->socket(), terms);
  if (channel.ok()) {
    channels_.push_back(*std::move(channel));
  } else {
    tally_.error = MessageOf(channel.status());
  }
}

size_t ProcessLeases::Poll(bool has_room, AskForGpu ask_for_gpu) {
  if (!recording_.is_attached()) Close();
  size_t chunks = 0;
  std::vector<LeaseTerms> renewed;
  for (std::unique_ptr<LeaseChannel>& channel : channels_) {
    if (has_room) chunks += TakeChunks(*channel);
    const bool has_ended = channel->ended();
    if (has_ended && channel->memory_untrusted().wants_another_offer && !ending_) {
      renewed.push_back(channel->terms());
    }
    if (has_ended || !Answer(*channel, ask_for_gpu)) Close(std::move(channel));
  }
  std::erase(channels_, nullptr);
  for (LeaseTerms& terms : renewed) {
    // A new runtime has no queues yet.
    if (terms.offer.mode == abi::LeaseOffer::Mode::kDeviceAtOnce) {
      terms.offer.mode = abi::LeaseOffer::Mode::kDeviceFromFirstDispatch;
    }
    // It fails if the program has ended instead of starting the runtime again.
    auto channel = LeaseChannel::Offer(recording_.process()->producer()->socket(), terms);
    if (channel.ok()) channels_.push_back(*std::move(channel));
  }
  return chunks;
}

void ProcessLeases::RequestEnd() {
  ending_ = true;
  for (const auto& channel : channels_) channel->RequestEnd();
}

void ProcessLeases::Close() {
  for (auto& channel : std::exchange(channels_, {})) Close(std::move(channel));
}

LeaseTally ProcessLeases::Describe() const {
  LeaseTally tally = tally_;
  for (const auto& channel : channels_) AddCounts(channel->memory_untrusted(), tally);
  return tally;
}

bool ProcessLeases::Answer(LeaseChannel& channel, AskForGpu ask_for_gpu) {
  if (ending_) return channel.granted();
  // The agent counts the iterations.
  if (const std::optional<uint32_t> kernel_id = channel.Question()) {
    const std::optional<bool> is_chosen = recording_.MatchesKernelName(*kernel_id);
    is_chosen ? channel.Answer(*kernel_id, *is_chosen) : recording_.process()->CatchUp();
  }
  if (!channel.wants_gpu()) return true;
  const absl::StatusOr<Loan> loan = ask_for_gpu(channel.gpu_id(), *recording_.process());
  if (!loan.ok()) {
    tally_.error = MessageOf(loan.status());
  } else if (*loan == Loan::kGranted) {
    channel.Grant();
  } else if (*loan == Loan::kRefused) {
    channel.Refuse();
  }
  return loan.ok();
}

size_t ProcessLeases::TakeChunks(LeaseChannel& channel) {
  return channel.TakeChunks([&](const abi::LeaseMemory::Chunk& chunk) {
    if (chunk.record.is_last) CountStream(chunk.record.record.status, tally_);
    on_chunk_(recording_, chunk);
  });
}

void ProcessLeases::Close(std::unique_ptr<LeaseChannel> channel) {
  // This is read first, so that the chunks below are the last.
  const bool ended = channel->ended();
  const uint32_t delivered = channel->memory_untrusted().results;
  const uint32_t begun = channel->memory_untrusted().results_begun;
  TakeChunks(*channel);
  AddCounts(channel->memory_untrusted(), tally_);
  tally_.lost += begun - std::min(begun, delivered);
  if (ended && tally_.error.empty()) tally_.error = channel->error();
  if (!channel->granted()) return;
  const bool is_off = ended && !channel->may_be_on();
  is_off ? holders_.Remove(channel->gpu_id()) : holders_.Orphan(std::move(channel));
}

}  // namespace rocprofd::daemon
