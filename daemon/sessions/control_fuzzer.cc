// An input is what an agent does on its socket while a session starts and stops. The session must
// end, and clients must be able to read what the daemon then says of the agent.

#include "base/fuzzing.h"
#include "base/units.h"
#include "daemon/sessions/test_daemon.h"

namespace rocprofd::fuzzing {
namespace {

enum Step : uint8_t { kSendBytes, kSendMessage, kAnswer, kReconnect, kStart, kStop, kSteps };

class Daemon : private daemon::TestDaemon {
 public:
  Daemon() : TestDaemon({.state_dir = ScratchDirectory()}) { Check(sessions.Recover()); }

  void Play(std::string_view step) {
    const int what = Take<uint8_t>(step) % kSteps;
    if (what == kSendBytes) agent_->Send(step);
    if (what == kSendMessage) agent_->Send(BytesOf<uint32_t>(step.size() + 4) + std::string(step));
    if (what == kAnswer) agent_->Send(BytesOf(agent_->Answer()));
    if (what == kReconnect) processes.Accept(agent_.emplace().Connect(), Self());
    if (what == kStart && session_ == nullptr) session_ = Start({}).value();
    if (what == kStop) Stop();
    // Enough for a hang-up and a packet, and for the first sync, which waits a second for a worker.
    RunRounds(5, what == kReconnect ? 0 : 300 * kMillisecond);
    agent_->Receive();
  }

  void End() {
    for (const daemon::ProcessInfo& process : processes.List(Self().tenant))
      Check(v1::Process().ParseFromString(process.description.SerializeAsString()));
    Stop();
    RunUntil([&] { return !sessions.AnyLive(); }, kSecond);
    if (session_ != nullptr)
      Check(v1::Session().ParseFromString(session_->Describe().SerializeAsString()));
  }

 private:
  void Stop() {
    if (session_ != nullptr && session_->live) session_->live->Stop(v1::STOP_REASON_REQUESTED, "");
  }

  std::optional<daemon::TestAgent> agent_{std::in_place};
  daemon::Sessions::Entry* session_ = nullptr;
};

// The step leaves out the message's size, which Play() puts back, and the zeros at its end.
template <typename Message>
std::string Sending(const Message& message) {
  std::string bytes = BytesOf(message);
  bytes.resize(std::max(bytes.find_last_not_of('\0') + 1, sizeof message.header));
  return BytesOf(kSendMessage) + bytes.substr(sizeof message.header.size);
}

}  // namespace

std::vector<std::string> Seeds() {
  abi::Hello hello{
      .protocol_version = abi::kProtocolVersion, .gpu_count = 1, .instance = 1, .gpu_ids = {4100}};
  const std::string short_hello = Sending(hello);
  const std::string foreign_hello = Sending(abi::Hello{.protocol_version = 1, .instance = 1});
  abi::SetText(hello.passive_reason, "its runtime is unknown");
  const std::string answer = BytesOf(kAnswer), reconnect = BytesOf(kReconnect);
  return {
      Joined({reconnect, short_hello, answer, BytesOf(kStart),
              Sending(abi::SamplingState{.methods = 8, .why_no_more_methods = "no trap"}),
              Sending(abi::Configured{.sequence = 2, .from_the_start = 1}), reconnect, short_hello,
              Sending(abi::LeasesEnded{}), answer, BytesOf(kStop), answer}),
      Joined({BytesOf(kStart), reconnect, BytesOf(kSendBytes, hello), answer}),
      Joined({BytesOf(kStart), reconnect, short_hello, answer,
              Sending(abi::GpuFault{.gpu_id = 4100,
                                    .code = 1,
                                    .time_ns = ~uint64_t{0},
                                    .address = 1 << 30,
                                    .nearest = {.address = 1 << 29, .bytes = 4096},
                                    .freed = {.address = 1 << 30, .bytes = 4096, .freed_ns = 1}}),
              answer}),
      Joined({BytesOf(kStart), reconnect, foreign_hello, reconnect, foreign_hello, answer})};
}

void Run(std::string_view input) {
  Daemon daemon;
  for (const std::string_view step : Parts(input)) daemon.Play(step);
  daemon.End();
}

}  // namespace rocprofd::fuzzing
