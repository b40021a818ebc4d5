// How a process's agent comes and goes, and how its program ends.
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/process/process.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kHangUpTimeoutNs = kSecond;
// An agent that has been turned away connects again within a second.
constexpr uint64_t kReturnTimeoutNs = 10 * kSecond;

std::string WhyTurnedAway(const abi::Hello& hello_untrusted) {
  const std::string version = ValidUtf8(abi::GetText(hello_untrusted.agent_version));
  return fmt::format(
      "its agent{} speaks protocol {}, and the daemon ({}) speaks {}; {}",
      version.empty() ? "" : " (" + version + ")", hello_untrusted.protocol_version,
      ROCPROFD_VERSION, abi::kProtocolVersion,
      hello_untrusted.protocol_version < abi::kProtocolVersion
          ? "restart the program with the daemon's release of the agent"
          : "upgrade and restart the daemon, or restart the program with its release of the agent");
}

void Introduce(const abi::Hello& hello_untrusted, bool turned_away, ProcessModel& model) {
  v1::Process& process = model.description;
  const size_t gpus = std::min<size_t>(hello_untrusted.gpu_count, abi::kMaxGpusPerProcess);
  process.mutable_gpu_ids()->Assign(hello_untrusted.gpu_ids, hello_untrusted.gpu_ids + gpus);
  process.set_reason(turned_away ? WhyTurnedAway(hello_untrusted)
                                 : ValidUtf8(abi::GetText(hello_untrusted.passive_reason)));
  process.set_agent_state(process.reason().empty() ? v1::AGENT_STATE_RECORDING
                                                   : v1::AGENT_STATE_PASSIVE);
  process.set_agent_version(ValidUtf8(abi::GetText(hello_untrusted.agent_version)));
  process.set_runtime_library(ValidUtf8(abi::GetText(hello_untrusted.runtime_library)));
  if (hello_untrusted.rank_plus_one != 0) process.set_rank(hello_untrusted.rank_plus_one - 1);
  model.tag = abi::GetText(hello_untrusted.tag);
  process.set_world_size(hello_untrusted.world_size);
}

// `Message` is v1::Ending or v1::Death, which have the same fields for the cause.
template <typename Message>
void SetCause(int wait_status, Message& message) {
  if (WIFSIGNALED(wait_status)) {
    message.set_signal(WTERMSIG(wait_status));
  } else {
    message.set_exit_status(WEXITSTATUS(wait_status));
  }
}

}  // namespace

absl::Status Process::Connect(Greeting greeting) {
  ASSIGN_OR_RETURN(producer_, Producer::Welcome(greeting, services_));
  read_until_ns_ = now_ns_ = services_.loop.NowNs();
  is_reconnection_ = has_had_agent();
  ++connections_;
  ++revision_;
  model_.identity = std::make_shared<const ProcessIdentity>(std::move(greeting.identity));
  Introduce(greeting.hello_untrusted, producer_->turned_away(), model_);
  if (is_passive()) {
    model_.losses.OpenGap(v1::GAP_PASSIVE_AGENT, is_reconnection_ ? now_ns_ : 0);
  } else if (!is_reconnection_) {
    model_.losses.OpenGap(v1::GAP_JOINED_LATE, 0);
    model_.progress = Progress(now_ns_);
  } else if (has_ended()) {  // It was stopped for so long that it seemed to be another program.
    model_.losses.OpenGap(v1::GAP_DISCONNECTED, model_.recorded.until_ns);
  }
  model_.recorded.until_ns = kNever;
  model_.ending.reset();
  model_.ended_unobserved = false;
  awaits_first_sync_ = true;
  is_draining_ = program_goes_on_ = lacks_names_ = false;
  hung_up_ns_.reset();
  exit_word_untrusted_.reset();
  status_ = {.has_driver_open = true};
  if (!watch_) watch_ = std::make_shared<ProcessWatch>(identity().program());
  producer_->Start(*this, [this] { task_.Wake(); });
  // The program goes on once the kernel can tell us how it ends.
  Look(DelaySync());
  return absl::OkStatus();
}

void Process::Disconnect(bool program_goes_on) {
  program_goes_on_ = program_goes_on;
  if (!std::exchange(is_draining_, true)) producer_->CatchUp();
}

void Process::KeepWaiting(UniqueFd socket) {
  producer_->KeepWaiting(std::move(socket));
  hung_up_ns_.reset();
  is_draining_ = false;
}

// An exit, an exec and a program that closed our socket all look the same at first. In the last
// case the agent writes on until it notices, and then says so.
uint64_t Process::AwaitEndOfConnection() {
  if (!hung_up_ns_) next_look_ns_ = *(hung_up_ns_ = now_ns_);
  const uint64_t waited_ns = now_ns_ - *hung_up_ns_;
  const bool is_final = producer_->turned_away() && !producer_->was_kept_waiting()
                            ? waited_ns >= kReturnTimeoutNs
                            : waited_ns >= kHangUpTimeoutNs;
  if (!is_draining_ && (is_final || status_.has_ended || status_.was_replaced ||
                        producer_->header_untrusted().abandoned != 0)) {
    Disconnect(/*program_goes_on=*/false);
  }
  if (is_draining_) {
    if (producer_->is_behind()) return 0;
    if (now_ns_ < naming_until_ns_) return naming_until_ns_;
    CloseConnection();
    return kNever;
  }
  if (now_ns_ >= next_look_ns_) {
    next_look_ns_ = now_ns_ + std::clamp(waited_ns / 4, kMillisecond, 100 * kMillisecond);
    Look();
  }
  return next_look_ns_;
}

void Process::CloseConnection() {
  const abi::SharedHeader& header = producer_->header_untrusted();
  const bool goes_on = program_goes_on_ || header.abandoned != 0;
  model_.description.set_queues(header.queues);
  model_.description.set_untraced_queues(header.untraced_queues);
  if (!is_passive() && !goes_on) exit_word_untrusted_ = header.exit_status_plus_one;
  model_.recorded.until_ns = std::min(model_.recorded.until_ns, now_ns_);
  if (goes_on && !is_passive()) model_.losses.OpenGap(v1::GAP_DISCONNECTED, now_ns_);
  if (model_.ring) model_.ring->SealAll(model_.names, now_ns_);
  producer_.reset();
  resumed_kinds_ = 0;
  ++revision_;
  for (Subscriber* subscriber : std::vector(subscribers_)) subscriber->OnDisconnected(goes_on);
  if (!goes_on || status_.has_ended || status_.was_replaced) End();
  on_change_(*this, Change::kDisconnected);
}

// A large process may take a while over its end, and this then runs again.
void Process::End() {
  const bool is_news = !has_ended();
  v1::Ending& ending = is_news ? model_.ending.emplace() : *model_.ending;
  if (is_news) ending.set_time_ns(services_.loop.NowNs());
  model_.recorded.until_ns = std::min(model_.recorded.until_ns, ending.time_ns());

  std::optional<int> status = status_.wait_status;
  if (!status && exit_word_untrusted_.value_or(0) != 0)
    status = W_EXITCODE((*exit_word_untrusted_ - 1) & 0xff, 0);
  const bool is_exec = !status_.has_ended && (status_.was_replaced || !status_.is_exiting);
  if (is_exec) {
    ending.set_exec(true);
  } else if (status) {
    SetCause(*status, ending);
  }
  if (status_.has_ended && (status ? *status != 0 : exit_word_untrusted_.has_value())) {
    v1::Death& death = model_.death.emplace();
    death.set_time_ns(ending.time_ns());
    if (status) SetCause(*status, death);
    death.set_out_of_memory(status_.out_of_memory);
    if (!model_.gpu_faults.empty()) *death.mutable_gpu_fault() = model_.gpu_faults.front();
  }
  ++revision_;
  if (is_news) {
    model_.names.MarkAllUnloaded(ending.time_ns());
    next_sweep_ns_ = 0;
    task_.Wake();
    on_change_(*this, Change::kEnded);
  }
  if (!is_exec && !status_.has_ended) return;
  watch_.reset();
  for (Subscriber* subscriber : std::vector(subscribers_)) subscriber->OnEnded();
}

void Process::Look(DoneToken token) {
  if (watch_ && look_.Request(std::move(token), services_.loop.NowNs())) StartLook();
}

void Process::StartLook() {
  services_.loop.Offload(
      ProcQueueOf(tenant()), lifetime_,
      [watch = watch_, with_gpus = !has_had_agent()] { return watch->Look(with_gpus); },
      [this, connection = connections_](const ProcessStatus& status) {
        const auto keep_alive = shared_from_this();
        if (connection == connections_) OnStatus(status);
        if (!look_.Finish(services_.loop.NowNs())) return;
        watch_ ? StartLook() : static_cast<void>(look_.Finish(services_.loop.NowNs()));
      });
}

void Process::OnStatus(const ProcessStatus& status) {
  const bool is_first = !std::exchange(has_status_, true);
  status_ = status;
  if (producer_) return task_.Wake();
  if (status.has_ended || status.was_replaced) {
    model_.ended_unobserved |= is_first && has_had_agent() && connections_ == 0;
    return End();
  }
  auto& gpu_ids = *model_.description.mutable_gpu_ids();
  const int known = gpu_ids.size();
  for (const uint32_t gpu_id : status.gpu_ids) {
    if (std::ranges::count(gpu_ids, gpu_id) == 0) gpu_ids.Add(gpu_id);
  }
  if (gpu_ids.size() == known) return;
  model_.losses.OpenGap(v1::GAP_NO_AGENT, 0);
  ++revision_;
  on_change_(*this, Change::kUsesAnotherGpu);
}

}  // namespace rocprofd::daemon
