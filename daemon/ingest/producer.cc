// A Producer's socket and its syncs. producer_rounds.cc reads its shared memory.
#include "daemon/ingest/producer.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/files.h"
#include "base/unix_socket.h"
#include "capture/schema.h"
#include "rocprofd/abi/gpu_lease.h"

namespace rocprofd::daemon {
namespace {

// Calls can fill the shared memory in a few milliseconds. Polling more often than this slows the
// writer, and less often than the other limit would delay subscribers.
constexpr uint64_t kMinPollNs = kMillisecond, kMaxPollNs = 10 * kMillisecond;
// No program has been seen to write work and markers faster than this.
constexpr uint64_t kPeakBytesPerMillisecond = 3 * kMB / 2;

constexpr size_t kMaxWaitingFaults = 4;

}  // namespace

absl::StatusOr<std::unique_ptr<Producer>> Producer::Welcome(Greeting& greeting,
                                                            Services& services) {
  ASSIGN_OR_RETURN(auto rings, SharedRings::Create(services.options.ring_bytes));
  const abi::Welcome welcome{.protocol_version = abi::kProtocolVersion,
                             .clock = services.agent_clock.source(),
                             .chunk_count = rings->chunk_count(),
                             .chunk_bytes = rings->chunk_bytes()};
  const bool turned_away = greeting.hello_untrusted.protocol_version != abi::kProtocolVersion;
  if (turned_away) {
    shutdown(greeting.socket.get(), SHUT_RDWR);
  } else if (!SendWithDescriptor(greeting.socket.get(), welcome, rings->fd())) {
    return ErrnoStatus("cannot answer it");
  }
  return std::unique_ptr<Producer>(new Producer(std::move(greeting.socket),
                                                greeting.identity.tenant, services,
                                                std::move(rings), turned_away));
}

Producer::Producer(UniqueFd socket, const Tenant& tenant, Services& services,
                   std::unique_ptr<SharedRings> rings, bool turned_away)
    : services_(services),
      socket_(std::move(socket)),
      turned_away_(turned_away),
      rings_(std::move(rings)),
      completions_memory_(services.ledger, tenant, Resource::kMemory) {}

Producer::~Producer() { services_.loop.Unwatch(socket_.get()); }

void Producer::Start(Consumer& consumer, std::function<void()> wake) {
  consumer_ = &consumer;
  wake_ = std::move(wake);
  WatchSocket();
  RequestSync();  // The program waits for the first.
}

void Producer::KeepWaiting(UniqueFd socket) {
  services_.loop.Unwatch(socket_.get());
  socket_ = std::move(socket);
  has_hung_up_ = false;
  was_kept_waiting_ = true;
  WatchSocket();
}

// The reading is left to Poll(), where the tenant pays for it.
void Producer::WatchSocket() {
  services_.loop.Watch(socket_.get(), EPOLLIN, [this] {
    is_readable_ = true;
    wake_();
  });
}

// An agent that was turned away is never spoken to, so nobody may wait for it.
uint64_t Producer::RequestSync() {
  if (turned_away_) return synced_;
  wake_();
  return requested_ = sent_ + 1;
}

// A scrape that comes just after `hang` must not replace its answer with one that has no names.
uint64_t Producer::RequestActivity(bool is_for_hang) {
  wants_activity_ = true;
  if (is_for_hang) hang_asks_until_ns_ = services_.loop.NowNs() + 2 * kAgentTimeoutNs;
  return RequestSync();
}

void Producer::SendActivityRequest() {
  const uint64_t now_ns = services_.loop.NowNs();
  if (suspended_) {  // A suspended agent has no queues.
    queue_reading_ =
        std::make_shared<QueueReading>(QueueReading{.is_whole = true, .taken_ns = now_ns});
    return;
  }
  partial_reading_ = std::make_unique<QueueReading>();
  const abi::ActivityRequest request{.is_for_hang = now_ns < hang_asks_until_ns_};
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
}

void Producer::SendSync(const abi::Probes& probes) {
  if (std::exchange(wants_activity_, false)) SendActivityRequest();
  const abi::Configure configure{.sequence = requested_, .probes = probes};
  // A call that was under way when recording ended may have left half of a record.
  if (!rings_in_use_) rings_->Skip();
  sent_ = requested_;
  kinds_sent_ = probes.kinds;
  rings_in_use_ |= probes.NeedsMemory();
  // Sending fails only if the agent has gone, which the socket will tell.
  if (suspended_) {
    AnswerForSuspendedAgent();
  } else if (probes.NeedsMemory()) {
    SendWithDescriptor(socket_.get(), configure, rings_->fd());
  } else {
    send(socket_.get(), &configure, sizeof configure, MSG_NOSIGNAL);
  }
  wake_();
}

uint64_t Producer::Poll(const CpuBudget& budget) {
  while (is_readable_ && !budget.IsSpent()) ReadMessage();
  if (rings_in_use_ || is_behind()) {
    do {
      if (!ReadRound(budget)) return 0;
    } while (is_behind());
  }
  for (auto& [fault, queues] : std::exchange(faults_, {}))
    consumer_->OnGpuFault(fault, std::move(queues));
  if (answer_) FinishSync();
  if (is_readable_) return 0;
  return rings_in_use_ ? NextMultiple(services_.loop.NowNs(), PollPeriodNs()) : kNever;
}

uint64_t Producer::PollPeriodNs() const {
  const uint64_t ring_bytes = services_.options.ring_bytes;
  if ((kinds_sent_ & capture::kCallKinds) || round_bytes_ > ring_bytes / 8) return kMinPollNs;
  return std::clamp(ring_bytes / kPeakBytesPerMillisecond * kMillisecond, kMinPollNs, kMaxPollNs);
}

// A round that is under way may already have missed some records, so the next must end too.
void Producer::CatchUp() {
  awaited_round_ = rounds_ + (stage_ == Stage::kBetweenRounds ? 1 : 2);
  wake_();
}

void Producer::ReadMessage() {
  char bytes[abi::kMaxMessageBytes];
  const ssize_t size = recv(socket_.get(), bytes, sizeof bytes, 0);
  // A peer that ends with our messages unread causes one ECONNRESET, ahead of its own last ones.
  if (size < 0 && (errno == EINTR || errno == ECONNRESET)) return;
  if (size > 0) return OnMessage({bytes, bytes + size});
  is_readable_ = false;
  if (size < 0 && errno == EAGAIN) return;
  has_hung_up_ = true;
  services_.loop.Unwatch(socket_.get());
}

void Producer::OnMessage(std::span<const char> packet_untrusted) {
  if (turned_away_) return;
  if (abi::SamplingState state; abi::ParseMessage(packet_untrusted, state)) sampling_ = state;
  if (abi::BlockedQueues blocked; abi::ParseMessage(packet_untrusted, blocked)) {
    blocked_.clear();
    for (const abi::BlockedQueue& queue : blocked.queues) {
      if (queue.gpu_id == 0) break;
      blocked_.push_back(
          {queue.gpu_id, queue.queue_id, services_.agent_clock.ToNs(queue.submitted)});
    }
  }
  if (partial_reading_) {
    // The agent has looked just before its first message.
    if (partial_reading_->taken_ns == 0) partial_reading_->taken_ns = services_.loop.NowNs();
    partial_reading_->Add(packet_untrusted);
    if (partial_reading_->is_whole) queue_reading_ = std::move(partial_reading_);
  } else {
    unasked_reading_.Add(packet_untrusted);
  }
  if (abi::GpuFault fault;
      abi::ParseMessage(packet_untrusted, fault) && faults_.size() < kMaxWaitingFaults) {
    faults_.emplace_back(fault, std::exchange(unasked_reading_, {}));
    CatchUp();
  }
  abi::LeasesEnded notice;
  earlier_leases_ended_ |= abi::ParseMessage(packet_untrusted, notice);
  if (abi::Configured answer; abi::ParseMessage(packet_untrusted, answer)) OnAnswer(answer);
  if (abi::Suspend suspend; abi::ParseMessage(packet_untrusted, suspend)) {
    suspended_ = true;
    send(socket_.get(), &suspend, sizeof suspend, MSG_NOSIGNAL | MSG_DONTWAIT);
    AnswerForSuspendedAgent();
  }
  if (abi::Resume resume; abi::ParseMessage(packet_untrusted, resume)) {
    suspended_ = false;
    const uint64_t sync = RequestSync();
    if (std::exchange(has_stale_probes_, false)) first_sync_after_stale_probes_ = sync;
  }
}

void Producer::OnAnswer(const abi::Configured& answer_untrusted) {
  if (answer_untrusted.sequence != sent_ || synced_ == sent_ || answer_) return;
  answer_ = answer_untrusted;
  CatchUp();
}

// An agent without a runtime has no work to report, and the next hsa_init will wait for its probes.
void Producer::AnswerForSuspendedAgent() {
  // An agent that has hung up must not seem to be there still.
  if (pollfd peer{.fd = socket_.get(), .events = POLLRDHUP}; poll(&peer, 1, 0) > 0) return;
  has_stale_probes_ |= synced_ != sent_ && !answer_;
  OnAnswer({.sequence = sent_});
}

void Producer::FinishSync() {
  const abi::Configured answer = *std::exchange(answer_, std::nullopt);
  synced_ = sent_;
  if (answer.from_the_start != 0 && synced_ == 1) started_with_ = synced_;
  if (answer.from_the_start == 0 && synced_ == first_sync_after_stale_probes_) {
    consumer_->OnGap(v1::GAP_JOINED_LATE);
  }
  if (rings_in_use_ && kinds_sent_ == 0) {
    // An idle process costs neither side any memory. The agent will send its catalog again.
    rings_in_use_ = false;
    rings_->DiscardPages();
    completions_ = std::vector<abi::Completion>();
    old_completions_ = 0;
    completions_memory_.Set(0);
  }
  consumer_->OnSynced(answer);
}

}  // namespace rocprofd::daemon
