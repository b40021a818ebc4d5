#include "daemon/api/clients.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>

#include "daemon/host/audit.h"
#include "daemon/runtime/sockets.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxConnectionsPerUser = 128;
constexpr size_t kMaxUnknownConnections = 128;
constexpr int kMaxRequestsPerConnection = 32;
constexpr int kMaxRequestBytes = 256 << 10;
constexpr int kHandshakeTimeoutMs = 20'000;
// This grace is for responses that are on their way when the daemon stops.
constexpr auto kShutdownGrace = std::chrono::seconds(1);

std::shared_ptr<grpc::ServerCredentials> MutualTls(const TlsOptions& tls) {
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.client_ca;
  options.pem_key_cert_pairs = {{tls.key, tls.certificate}};
  return grpc::SslServerCredentials(options);
}

// A laptop that has gone to sleep is given up after two minutes.
void TuneTcp(int socket) {
  auto set = [&](int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

}  // namespace

class Clients::Server {
 public:
  // `tls` is null for a Unix socket.
  Server(UniqueFd socket, std::unique_ptr<grpc::Service> service, const TlsOptions* tls)
      : socket_(std::move(socket)), service_(std::move(service)) {
    grpc::ServerBuilder builder;
    builder.RegisterService(service_.get());
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxRequestsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeTimeoutMs);
    if (tls != nullptr) {
      acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, MutualTls(*tls));
    }
    server_ = builder.BuildAndStart();
    // gRPC closes its copy whenever it likes. Ours tells the loop of the hang-up.
    const int copy = server_ ? fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) {
      shutdown(socket_.get(), SHUT_RDWR);
      return;
    }
    server_->GetHealthCheckService()->SetServingStatus("rocprofd.v1.Profiler", true);
    if (acceptor_) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = copy;
      acceptor_->HandleNewConnection(&connection);
    } else {
      grpc::AddInsecureChannelFromFd(server_.get(), copy);
    }
  }

  ~Server() {
    if (server_) server_->Shutdown(grace_ends_);
  }

  // Servers are destroyed one after another, but their graces run together.
  void BeginGrace() { grace_ends_ = std::chrono::system_clock::now() + kShutdownGrace; }

  int socket() const { return socket_.get(); }
  // Ends the connection without the grace that the destructor gives.
  void Cut() const { shutdown(socket_.get(), SHUT_RDWR); }

 private:
  const UniqueFd socket_;
  const std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::chrono::system_clock::time_point grace_ends_;
};

Clients::Clients(Core core, UniqueFd local, UniqueFd remote)
    : core_(core), loop_(core.services.loop.clock()), tls_(core.services.options.tls) {
  grpc_init();  // Without this, the library would start and stop with each client.
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  local_.emplace(loop_, std::move(local),
                 PeerListener::Callbacks{Identify, std::bind_front(&Clients::AcceptLocal, this)});
  if (remote)
    remote_.emplace(loop_, std::move(remote), std::bind_front(&Clients::AcceptRemote, this));
  thread_ = std::thread([this] {
    loop_.Run([this](uint64_t now_ns) {
      if (on_all_closed_ && closing_.empty())
        core_.services.loop.Post(std::exchange(on_all_closed_, {}));
      return CloseExpired(now_ns);
    });
  });
}

Clients::~Clients() {
  loop_.Post([this] { loop_.Quit(); });
  thread_.join();
}

void Clients::Reload(const TlsOptions& tls) {
  loop_.Call([&] { CloseRevoked(std::exchange(tls_, tls).client_ca != tls.client_ca); });
}

void Clients::StopListening() {
  loop_.Call([this] {
    local_.reset();
    remote_.reset();
  });
}

void Clients::AcceptLocal(UniqueFd socket, ProcessIdentity process) {
  const Caller caller{.process = std::move(process), .connection = ++last_id_};
  if (const absl::Status room = CheckRoomFor(caller); !room.ok()) {
    return Audit(caller, {.action = "connect", .result = room});
  }
  auto authenticate = [caller](const PeerCertificate&, Caller& found) {
    found = caller;
    return absl::OkStatus();
  };
  Add({.caller = caller,
       .is_known = true,
       .server = std::make_shared<Server>(std::move(socket),
                                          MakeProfilerService(core_, authenticate), nullptr)});
}

void Clients::AcceptRemote(UniqueFd socket) {
  auto is_unknown = [](const auto& entry) { return !entry.second.is_known; };
  if (std::cmp_greater(std::ranges::count_if(closing_, is_unknown), kMaxUnknownConnections)) {
    return;  // They come faster than they can be closed.
  }
  // The oldest makes room, so that idle unauthenticated peers cannot keep anyone out.
  if (std::cmp_greater_equal(std::ranges::count_if(connections_, is_unknown),
                             kMaxUnknownConnections)) {
    const auto oldest = std::ranges::find_if(connections_, is_unknown);
    oldest->second.server->Cut();
    Close(oldest->first);
  }
  TuneTcp(socket.get());
  const Caller caller{.connection = ++last_id_, .address = PeerAddress(socket.get())};
  auto authenticate = [this, id = caller.connection](PeerCertificate certificate, Caller& found) {
    return loop_.Call([&] { return AuthenticateRemote(id, std::move(certificate), found); });
  };
  Add({.caller = caller,
       .server = std::make_shared<Server>(std::move(socket),
                                          MakeProfilerService(core_, authenticate), &tls_)});
}

void Clients::CloseRevoked(bool has_new_authority) {
  for (const auto& [id, connection] : connections_) {
    if (connection.caller.address.empty()) continue;
    Caller now;
    const bool means_the_same =
        IdentifyByCertificate(connection.certificate.names, tls_, now).ok() &&
        now.role == connection.caller.role &&
        now.process.tenant == connection.caller.process.tenant;
    if (has_new_authority || (connection.is_known && !means_the_same)) {
      connection.server->Cut();
    }
  }
}

// TLS checks a certificate's dates only in the handshake.
uint64_t Clients::CloseExpired(uint64_t now_ns) {
  const uint64_t unix_ns = loop_.clock().UnixNs();
  uint64_t due_ns = kNever;
  for (const auto& [id, connection] : connections_) {
    if (connection.caller.address.empty() || !connection.is_known) continue;
    if (unix_ns > connection.certificate.expiry_unix_ns) connection.server->Cut();
    // The wall clock may be stepped at any time.
    due_ns = NextMultiple(now_ns, kSecond);
  }
  return due_ns;
}

void Clients::CloseAll(std::function<void()> done) {
  loop_.Post([this, done = std::move(done)] {
    while (!connections_.empty()) Close(connections_.begin()->first);
    on_all_closed_ = done;
  });
}

absl::Status Clients::CheckRoomFor(const Caller& caller) const {
  size_t theirs = 0;
  for (const auto* group : {&connections_, &closing_}) {
    for (const auto& [id, connection] : *group) {
      const Caller& other = connection.caller;
      theirs += connection.is_known &&
                (other.role == Role::kMonitor) == (caller.role == Role::kMonitor) &&
                other.process.tenant.SharesLimitsWith(caller.process.tenant);
    }
  }
  if (theirs < kMaxConnectionsPerUser) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("you have {} connections, which is the limit", theirs));
}

void Clients::Add(Connection connection) {
  const uint64_t id = connection.caller.connection;
  loop_.Watch(connection.server->socket(), EPOLLRDHUP, [this, id] { Close(id); });
  connections_[id] = std::move(connection);
}

absl::Status Clients::AuthenticateRemote(uint64_t id, PeerCertificate certificate, Caller& caller) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return absl::CancelledError("the connection has ended");
  Connection& connection = found->second;
  caller = connection.caller;
  connection.certificate = std::move(certificate);
  RETURN_IF_ERROR(IdentifyByCertificate(connection.certificate.names, tls_, caller));
  if (loop_.clock().UnixNs() > connection.certificate.expiry_unix_ns)
    return absl::UnauthenticatedError("your certificate has expired; renew it");
  if (!connection.is_known) RETURN_IF_ERROR(CheckRoomFor(caller));
  connection.caller = caller;
  connection.is_known = true;
  return absl::OkStatus();
}

void Clients::Close(uint64_t id) {
  Connection& connection = closing_.insert(connections_.extract(id)).position->second;
  if (!connection.is_known && connection.certificate.names.empty()) {
    Audit(connection.caller,
          {.action = "connect",
           .result = absl::UnauthenticatedError("it made no request with a valid certificate")});
  }
  loop_.Unwatch(connection.server->socket());
  connection.server->BeginGrace();
  closers_.Post(
      connection.is_known ? connection.caller.process.tenant.account() : "unknown",
      [this, id, server = std::move(connection.server)]() mutable {
        server.reset();
        // Only now can none of its requests start another session.
        core_.services.loop.Post([&sessions = core_.sessions, id] { sessions.OnDisconnect(id); });
        loop_.Post([this, id] { closing_.erase(id); });
      });
}

}  // namespace rocprofd::daemon
