#include "daemon/rpc/clients.h"

#include <fcntl.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>
#include <sys/epoll.h>

#include "base/text.h"
#include "daemon/node/topology.h"
#include "rocprofd/v1/profiler.grpc.pb.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxConnectionsPerUser = 128;
constexpr int kMaxRequestsPerConnection = 32;
constexpr int kMaxRequestBytes = 256 << 10;
// For responses that are on their way when the daemon stops.
constexpr auto kShutdownGrace = std::chrono::seconds(1);

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), ValidUtf8(MessageOf(status))};
}

template <typename Response>
grpc::Status Answer(absl::StatusOr<Response> result, Response* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

auto IsCancelled(grpc::ServerContext* context) {
  return [context] { return context->IsCancelled(); };
}

template <typename Response>
auto SendTo(grpc::ServerWriter<Response>* writer) {
  return [writer](const Response& response) { return writer->Write(response); };
}

class ProfilerService final : public v1::Profiler::Service {
 public:
  using Context = grpc::ServerContext;

  ProfilerService(Core core, Caller caller) : requests_(core, std::move(caller)) {}

  grpc::Status GetNode(Context*, const v1::GetNodeRequest*, v1::Node* response) override {
    return Answer<v1::Node>(ReadNode(), response);
  }
  grpc::Status Diagnose(Context*, const v1::DiagnoseRequest*, v1::Diagnosis* response) override {
    return Answer<v1::Diagnosis>(requests_.Diagnose(), response);
  }
  grpc::Status ListProcesses(Context*, const v1::ListProcessesRequest*,
                             v1::ListProcessesResponse* response) override {
    return Answer<v1::ListProcessesResponse>(requests_.ListProcesses(), response);
  }
  grpc::Status StartSession(Context*, const v1::StartSessionRequest* request,
                            v1::Session* response) override {
    return Answer(requests_.Start(*request), response);
  }
  grpc::Status StopSession(Context* context, const v1::StopSessionRequest* request,
                           v1::Session* response) override {
    return Answer(requests_.Stop(request->id(), IsCancelled(context)), response);
  }
  grpc::Status GetSession(Context* context, const v1::GetSessionRequest* request,
                          v1::Session* response) override {
    return Answer(requests_.Get(*request, IsCancelled(context)), response);
  }
  grpc::Status ListSessions(Context*, const v1::ListSessionsRequest*,
                            v1::ListSessionsResponse* response) override {
    return Answer<v1::ListSessionsResponse>(requests_.ListSessions(), response);
  }
  grpc::Status DeleteSession(Context*, const v1::DeleteSessionRequest* request,
                             v1::DeleteSessionResponse*) override {
    return ToGrpc(requests_.Delete(request->id()));
  }
  grpc::Status FlushSession(Context*, const v1::FlushSessionRequest* request,
                            v1::FlushSessionResponse* response) override {
    return Answer(requests_.Flush(*request), response);
  }
  grpc::Status DestroyBuffer(Context*, const v1::DestroyBufferRequest* request,
                             v1::Session* response) override {
    return Answer(requests_.DestroyBuffer(*request), response);
  }
  grpc::Status FetchBlocks(Context* context, const v1::FetchRequest* request,
                           grpc::ServerWriter<v1::FetchBlocksResponse>* writer) override {
    return ToGrpc(requests_.FetchBlocks(*request, IsCancelled(context), SendTo(writer)));
  }
  grpc::Status FetchRecords(Context* context, const v1::FetchRequest* request,
                            grpc::ServerWriter<v1::FetchRecordsResponse>* writer) override {
    return ToGrpc(requests_.FetchRecords(*request, IsCancelled(context), SendTo(writer)));
  }

 private:
  Requests requests_;
};

}  // namespace

class Clients::Connection {
 public:
  Connection(Core core, Caller caller, UniqueFd socket)
      : tenant_(caller.process.tenant),
        socket_(std::move(socket)),
        service_(core, std::move(caller)) {
    grpc::ServerBuilder builder;
    builder.RegisterService(&service_);
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxRequestsPerConnection);
    server_ = builder.BuildAndStart();
    server_->GetHealthCheckService()->SetServingStatus(v1::Profiler::service_full_name(), true);
    // gRPC closes its copy whenever it likes. Ours tells the loop of the hang-up.
    if (const int copy = fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0); copy >= 0) {
      grpc::AddInsecureChannelFromFd(server_.get(), copy);
    }
  }

  ~Connection() { server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace); }

  const Tenant& tenant() const { return tenant_; }
  int socket() const { return socket_.get(); }

 private:
  const Tenant tenant_;
  const UniqueFd socket_;
  ProfilerService service_;
  std::unique_ptr<grpc::Server> server_;
};

Clients::Clients(Core core) : core_(core) {
  grpc_init();  // Or the library would start and stop with each client.
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

Clients::~Clients() = default;

void Clients::Accept(UniqueFd socket, ProcessIdentity process) {
  size_t same_user = 0;
  for (const auto& [id, connection] : connections_)
    same_user += connection->tenant().SharesLimitsWith(process.tenant);
  if (same_user >= kMaxConnectionsPerUser) return;

  const uint64_t id = ++last_id_;
  core_.loop.Watch(socket.get(), EPOLLRDHUP, [this, id] { Close(id); });
  connections_[id] =
      std::make_shared<Connection>(core_, Caller{std::move(process), id}, std::move(socket));
}

void Clients::CloseAll(std::function<void()> done) {
  while (!connections_.empty()) Close(connections_.begin()->first);
  closer_.Post([this, done = std::move(done)] { core_.loop.Post(done); });
}

void Clients::Close(uint64_t id) {
  std::shared_ptr<Connection> connection = std::move(connections_.extract(id).mapped());
  core_.loop.Unwatch(connection->socket());
  closer_.Post([this, id, connection = std::move(connection)]() mutable {
    connection.reset();
    // Only now can none of its requests start another session.
    core_.loop.Post([this, id] { core_.sessions.OnDisconnect(id); });
  });
}

}  // namespace rocprofd::daemon
