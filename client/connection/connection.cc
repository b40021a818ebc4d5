#include "client/connection/connection.h"

#include <fmt/core.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/grpcpp.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "capture/block.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/profiler.grpc.pb.h"

namespace rocprofd::client {
namespace {

using Stub = v1::Profiler::Stub;

constexpr std::string_view kUnixScheme = "unix:";
constexpr uint64_t kRequestPatienceNs = 60 * kSecond;
constexpr uint64_t kForEver = 0;

absl::StatusOr<std::string> SocketPathOf(const std::string& host) {
  if (host.starts_with(kUnixScheme)) return host.substr(kUnixScheme.size());
  if (!host.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a host of the form unix:SOCKET", host));
  }
  const char* directory = std::getenv(abi::kRuntimeDirVariable);
  return fmt::format("{}/{}", directory && *directory ? directory : abi::kDefaultRuntimeDir,
                     abi::kClientSocketName);
}

// gRPC could connect too, but would not say why it failed.
absl::StatusOr<UniqueFd> Connect(const std::string& path) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddress(path));
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd && connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return fd;
  return absl::UnavailableError(fmt::format(
      "{}; start rocprofd, or set {} to its runtime directory",
      MessageOf(ErrnoStatus("no daemon answers at " + path)), abi::kRuntimeDirVariable));
}

}  // namespace

struct Connection::Impl {
  std::string path;
  std::unique_ptr<Stub> stub;
  v1::Node node;

  absl::Status FromGrpc(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::DEADLINE_EXCEEDED:
        return absl::UnavailableError(
            fmt::format("the daemon at {} does not answer; is it stopped?", path));
      case grpc::UNAVAILABLE:
      case grpc::CANCELLED:
        return absl::UnavailableError(fmt::format(
            "lost the daemon at {} ({}); it has ended, or you have too many connections", path,
            status.error_message()));
      default:
        return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
    }
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, uint64_t patience_ns = kRequestPatienceNs) {
    grpc::ClientContext context;
    if (patience_ns != kForEver) {
      context.set_deadline(std::chrono::system_clock::now() +
                           std::chrono::nanoseconds(patience_ns));
    }
    Response response;
    RETURN_IF_ERROR(FromGrpc((*stub.*method)(&context, request, &response)));
    return response;
  }

  template <typename Request>
  static Request About(const std::string& id) {
    Request request;
    request.set_id(ValidUtf8(id));
    return request;
  }
};

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& host,
                                                             uint64_t patience_ns) {
  auto impl = std::make_unique<Impl>();
  ASSIGN_OR_RETURN(impl->path, SocketPathOf(host));
  ASSIGN_OR_RETURN(UniqueFd socket, Connect(impl->path));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(4 * capture::kMaxPayloadBytes);
  impl->stub = v1::Profiler::NewStub(
      grpc::CreateCustomInsecureChannelFromFd("rocprofd", socket.Release(), arguments));
  ASSIGN_OR_RETURN(impl->node, impl->Call(&Stub::GetNode, v1::GetNodeRequest(), patience_ns));
  return std::unique_ptr<Connection>(new Connection(std::move(impl)));
}

Connection::Connection(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Connection::~Connection() = default;

const v1::Node& Connection::node() const { return impl_->node; }

absl::StatusOr<v1::Diagnosis> Connection::Diagnose() {
  return impl_->Call(&Stub::Diagnose, v1::DiagnoseRequest());
}

absl::StatusOr<v1::ListProcessesResponse> Connection::ListProcesses() {
  return impl_->Call(&Stub::ListProcesses, v1::ListProcessesRequest());
}

absl::StatusOr<v1::Session> Connection::StartSession(const v1::StartSessionRequest& request) {
  return impl_->Call(&Stub::StartSession, request);
}

absl::StatusOr<v1::Session> Connection::StopSession(const std::string& id) {
  return impl_->Call(&Stub::StopSession, Impl::About<v1::StopSessionRequest>(id));
}

absl::StatusOr<v1::Session> Connection::GetSession(const std::string& id) {
  return impl_->Call(&Stub::GetSession, Impl::About<v1::GetSessionRequest>(id));
}

absl::StatusOr<v1::Session> Connection::AwaitSession(const std::string& id) {
  auto request = Impl::About<v1::GetSessionRequest>(id);
  request.set_wait(true);
  return impl_->Call(&Stub::GetSession, request, kForEver);
}

absl::StatusOr<v1::ListSessionsResponse> Connection::ListSessions() {
  return impl_->Call(&Stub::ListSessions, v1::ListSessionsRequest());
}

absl::Status Connection::DeleteSession(const std::string& id) {
  return impl_->Call(&Stub::DeleteSession, Impl::About<v1::DeleteSessionRequest>(id)).status();
}

absl::StatusOr<v1::FlushSessionResponse> Connection::FlushSession(
    const v1::FlushSessionRequest& request) {
  return impl_->Call(&Stub::FlushSession, request);
}

absl::StatusOr<v1::Session> Connection::DestroyBuffer(const std::string& id, uint32_t buffer) {
  auto request = Impl::About<v1::DestroyBufferRequest>(id);
  request.set_buffer(buffer);
  return impl_->Call(&Stub::DestroyBuffer, request);
}

absl::Status Connection::FetchBlocks(
    const v1::FetchRequest& request,
    absl::FunctionRef<absl::Status(const v1::FetchBlocksResponse&)> take,
    const std::stop_token& stop) {
  grpc::ClientContext context;
  const auto stream = impl_->stub->FetchBlocks(&context, request);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  absl::Status taken;
  for (v1::FetchBlocksResponse response; taken.ok() && stream->Read(&response);)
    taken = take(response);
  if (!taken.ok()) context.TryCancel();
  taken.Update(impl_->FromGrpc(stream->Finish()));
  return taken;
}

absl::StatusOr<std::string> RuntimeDirectoryOf(const std::string& host) {
  ASSIGN_OR_RETURN(const std::string socket_path, SocketPathOf(host));
  std::error_code error;
  return std::filesystem::absolute(socket_path, error).parent_path().string();
}

}  // namespace rocprofd::client
