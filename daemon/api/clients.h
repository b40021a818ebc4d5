// The clients' connections. main() owns it. It has a thread of its own, since starting a server
// takes long enough for a flood of connections to hold up the event loop.
//
// gRPC tells a handler neither who is at the other end of a Unix socket, nor when a connection
// ends. So we accept each ourselves and give it to a server of its own, which has no port. A new
// connection thereby also gets the certificates of the moment.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "base/unique_fd.h"
#include "daemon/api/requests.h"
#include "daemon/api/service.h"
#include "daemon/host/peer_listener.h"
#include "daemon/runtime/workers.h"

namespace rocprofd::daemon {

class Clients {
 public:
  // `remote` may be empty.
  Clients(Core core, UniqueFd local, UniqueFd remote);
  ~Clients();

  // Ends the connections whose certificates now mean something else, or nothing.
  void Reload(const TlsOptions& tls);
  void StopListening();
  // Ends every connection, and then calls `done` on the event loop, which must keep running until
  // then.
  void CloseAll(std::function<void()> done);

 private:
  class Server;

  struct Connection {
    Caller caller;
    // It is false for a remote connection until a request has shown a certificate that we know.
    bool is_known = false;
    PeerCertificate certificate;
    std::shared_ptr<Server> server;
  };

  void AcceptLocal(UniqueFd socket, ProcessIdentity process);
  void AcceptRemote(UniqueFd socket);
  void CloseRevoked(bool has_new_authority);
  // Returns when it is due again.
  uint64_t CloseExpired(uint64_t now_ns);
  absl::Status CheckRoomFor(const Caller& caller) const;
  void Add(Connection connection);
  absl::Status AuthenticateRemote(uint64_t id, PeerCertificate certificate, Caller& caller);
  void Close(uint64_t id);

  const Core core_;
  EventLoop loop_;
  // Only the clients' own thread uses the remaining members.
  TlsOptions tls_;
  std::optional<PeerListener> local_;
  std::optional<Listener> remote_;
  std::function<void()> on_all_closed_;
  std::map<uint64_t, Connection> connections_;
  std::map<uint64_t, Connection> closing_;  // They have lost their servers, but still count.
  uint64_t last_id_ = 0;
  // Closing waits for handlers, which may be waiting for the loop.
  Workers closers_;
  std::thread thread_;
};

}  // namespace rocprofd::daemon
