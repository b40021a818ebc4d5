#include "client/connection/connection.h"

#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/grpcpp.h>

#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "capture/block.h"
#include "client/connection/tls.h"
#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/profiler.grpc.pb.h"

namespace rocprofd::client {
namespace {

using Stub = v1::Profiler::Stub;

constexpr uint64_t kRequestTimeoutNs = 60 * kSecond;
constexpr int kMaxTlsAttempts = 3;

void SetDeadline(grpc::ClientContext& context, std::optional<uint64_t> deadline_ns) {
  if (!deadline_ns) return;
  const auto left_ns = static_cast<int64_t>(*deadline_ns - abi::BoottimeNs());
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::nanoseconds(left_ns));
}

grpc::ChannelArguments ChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(4 * capture::kMaxPayloadBytes);
  // Each channel has a TCP connection of its own, since a session may end with its connection. It
  // goes straight to the node, whatever proxy the environment names.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> ChannelOver(UniqueFd stream) {
  return grpc::CreateCustomInsecureChannelFromFd("rocprofd", stream.Release(), ChannelArguments());
}

std::shared_ptr<grpc::Channel> TlsChannel(const Target& target, const TlsCredentials& credentials) {
  return grpc::CreateCustomChannel(
      "dns:///" + HostAndPort(target.machine, target.port),
      grpc::SslCredentials({credentials.authority, credentials.key, credentials.certificate}),
      ChannelArguments());
}

}  // namespace

struct Connection::Impl {
  std::string where;
  std::string refusal_prefix;
  Target target;
  SshTunnel tunnel;
  std::unique_ptr<Stub> stub;
  v1::Node node;

  absl::Status FromGrpc(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::DEADLINE_EXCEEDED:
        return absl::UnavailableError(
            fmt::format("the daemon at {} does not answer; is it stopped?", where));
      case grpc::UNAVAILABLE:
      case grpc::CANCELLED:
        return absl::UnavailableError(
            fmt::format("lost the daemon at {} ({}); it has ended, the link is broken, or you have "
                        "too many connections",
                        where, status.error_message()));
      case grpc::UNIMPLEMENTED:
        if (!status.error_message().empty()) break;
        return absl::UnimplementedError(
            fmt::format("the daemon at {} is of version {}, which cannot do that; upgrade it",
                        where, node.daemon_version()));
      default:
        break;
    }
    return {static_cast<absl::StatusCode>(status.error_code()),
            refusal_prefix + status.error_message()};
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, std::optional<uint64_t> deadline_ns) {
    grpc::ClientContext context;
    SetDeadline(context, deadline_ns);
    Response response;
    RETURN_IF_ERROR(FromGrpc((*stub.*method)(&context, request, &response)));
    return response;
  }

  absl::StatusOr<v1::Node> Greet(const std::shared_ptr<grpc::Channel>& channel,
                                 uint64_t deadline_ns) {
    stub = v1::Profiler::NewStub(channel);
    return Call(&Stub::GetNode, v1::GetNodeRequest(), deadline_ns);
  }

  // Even on a sound link gRPC 1.51 fails now and then: it reads connect()'s errno too late.
  absl::StatusOr<v1::Node> GreetByTls(uint64_t deadline_ns) {
    ASSIGN_OR_RETURN(const TlsCredentials credentials, LoadTlsCredentials());
    for (int attempt = 1;; ++attempt) {
      absl::StatusOr<v1::Node> answer = Greet(TlsChannel(target, credentials), deadline_ns);
      if (!absl::IsUnavailable(answer.status()) || abi::BoottimeNs() >= deadline_ns) return answer;
      stub.reset();  // The channel would otherwise go on connecting by itself.
      RETURN_IF_ERROR(FindTlsFault(target, credentials, deadline_ns));
      if (attempt == kMaxTlsAttempts) return answer;
    }
  }

  template <typename Request>
  static Request About(const std::string& id) {
    Request request;
    request.set_id(ValidUtf8(id));
    return request;
  }
};

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& host,
                                                             uint64_t timeout_ns,
                                                             const ConnectOptions& options) {
  uint64_t deadline_ns = abi::BoottimeNs() + timeout_ns;
  auto impl = std::make_shared<Impl>();
  ASSIGN_OR_RETURN(impl->target, ParseTarget(host));
  Target& target = impl->target;
  impl->where = target.transport == Target::Transport::kUnix ? target.socket : host;
  // Errors name the host, since Slurm or a file may have chosen it. With several hosts the caller
  // names it.
  if (target.transport != Target::Transport::kUnix && options.hosts == 1)
    impl->refusal_prefix = fmt::format("on {}, ", target.machine);
  if (target.transport == Target::Transport::kUnix) {
    ASSIGN_OR_RETURN(UniqueFd stream, ConnectToSocket(target.socket));
    ASSIGN_OR_RETURN(impl->node, impl->Greet(ChannelOver(std::move(stream)), deadline_ns));
  } else if (target.transport == Target::Transport::kSsh) {
    if (!options.socket.empty()) target.socket = options.socket;
    ASSIGN_OR_RETURN(impl->tunnel, OpenSshTunnel(target, timeout_ns, options));
    deadline_ns += impl->tunnel.login_ns;
    target.socket = impl->tunnel.socket;
    ASSIGN_OR_RETURN(impl->node,
                     impl->Greet(ChannelOver(std::move(impl->tunnel.stream)), deadline_ns));
  } else {
    ASSIGN_OR_RETURN(impl->node, impl->GreetByTls(deadline_ns));
  }
  return std::unique_ptr<Connection>(new Connection(std::move(impl)));
}

Connection Connection::Until(uint64_t deadline_ns) const {
  Connection copy = *this;
  copy.deadline_ns_ = deadline_ns;
  return copy;
}

uint64_t Connection::Deadline() const {
  return deadline_ns_.value_or(abi::BoottimeNs() + kRequestTimeoutNs);
}

const v1::Node& Connection::node() const { return impl_->node; }
const Target& Connection::target() const { return impl_->target; }
uint64_t Connection::login_ns() const { return impl_->tunnel.login_ns; }

absl::StatusOr<v1::ClockPair> Connection::ReadClock() {
  return impl_->Call(&Stub::ReadClock, v1::ReadClockRequest(), Deadline());
}

absl::StatusOr<v1::Diagnosis> Connection::Diagnose() {
  return impl_->Call(&Stub::Diagnose, v1::DiagnoseRequest(), Deadline());
}

absl::StatusOr<v1::ListProcessesResponse> Connection::ListProcesses() {
  return impl_->Call(&Stub::ListProcesses, v1::ListProcessesRequest(), Deadline());
}

absl::StatusOr<v1::ListCountersResponse> Connection::ListCounters(
    const v1::ListCountersRequest& request) {
  return impl_->Call(&Stub::ListCounters, request, Deadline());
}

absl::StatusOr<v1::Activity> Connection::GetActivity(const v1::GetActivityRequest& request) {
  return impl_->Call(&Stub::GetActivity, request, Deadline());
}

absl::StatusOr<v1::ListJobsResponse> Connection::ListJobs(const v1::ListJobsRequest& request) {
  return impl_->Call(&Stub::ListJobs, request, Deadline());
}

absl::StatusOr<v1::Session> Connection::StartSession(const v1::StartSessionRequest& request) {
  return impl_->Call(&Stub::StartSession, request, Deadline());
}

absl::StatusOr<v1::Session> Connection::StopSession(const std::string& id) {
  return impl_->Call(&Stub::StopSession, Impl::About<v1::StopSessionRequest>(id), Deadline());
}

absl::StatusOr<v1::Session> Connection::GetSession(const std::string& id) {
  return impl_->Call(&Stub::GetSession, Impl::About<v1::GetSessionRequest>(id), Deadline());
}

absl::StatusOr<v1::Session> Connection::AwaitSession(const std::string& id) {
  auto request = Impl::About<v1::GetSessionRequest>(id);
  request.set_wait(true);
  return impl_->Call(&Stub::GetSession, request, deadline_ns_);
}

absl::StatusOr<v1::ListSessionsResponse> Connection::ListSessions() {
  return impl_->Call(&Stub::ListSessions, v1::ListSessionsRequest(), Deadline());
}

absl::Status Connection::DeleteSession(const std::string& id) {
  return impl_->Call(&Stub::DeleteSession, Impl::About<v1::DeleteSessionRequest>(id), Deadline())
      .status();
}

absl::StatusOr<v1::FlushSessionResponse> Connection::FlushSession(
    const v1::FlushSessionRequest& request) {
  return impl_->Call(&Stub::FlushSession, request, Deadline());
}

absl::StatusOr<v1::Session> Connection::DestroyBuffer(const std::string& id, uint32_t buffer) {
  auto request = Impl::About<v1::DestroyBufferRequest>(id);
  request.set_buffer(buffer);
  return impl_->Call(&Stub::DestroyBuffer, request, Deadline());
}

absl::Status Connection::FetchBlocks(
    const v1::FetchRequest& request,
    absl::FunctionRef<absl::Status(const v1::FetchBlocksResponse&)> take,
    const std::stop_token& stop) {
  grpc::ClientContext context;
  SetDeadline(context, deadline_ns_);
  const auto stream = impl_->stub->FetchBlocks(&context, request);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  absl::Status taken;
  for (v1::FetchBlocksResponse response; taken.ok() && stream->Read(&response);)
    taken = take(response);
  if (!taken.ok()) context.TryCancel();
  taken.Update(impl_->FromGrpc(stream->Finish()));
  return taken;
}

void SilenceGrpcLog() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

// gRPC could connect too, but would not say why it failed.
absl::StatusOr<UniqueFd> ConnectToSocket(const std::string& path) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddress(path));
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd && connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return fd;
  return absl::UnavailableError(fmt::format(
      "{}; start rocprofd, or set {} to its runtime directory",
      MessageOf(ErrnoStatus("no daemon answers at " + path)), abi::kRuntimeDirVariable));
}

}  // namespace rocprofd::client
