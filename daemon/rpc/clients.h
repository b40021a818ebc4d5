#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "daemon/rpc/requests.h"
#include "daemon/worker.h"

namespace rocprofd::daemon {

// The clients' connections.
//
// gRPC tells a handler neither who is at the other end of a Unix socket, nor when a connection
// ends. So we accept each ourselves and give it to a server of its own, which has no port. A new
// connection thereby also gets the certificates of the moment.
class Clients {
 public:
  explicit Clients(Core core);
  ~Clients();

  void AcceptLocal(UniqueFd socket, ProcessIdentity process);
  void AcceptRemote(UniqueFd socket);

  // After a reload: ends the connections whose certificates now mean something else, or nothing.
  void CloseRevoked(bool has_new_authority);
  // Ends every connection, and then calls `done` on the loop, which must keep running until then.
  void CloseAll(std::function<void()> done);

 private:
  class Server;

  struct Connection {
    Caller caller;
    // False for a remote one until a request has shown a certificate that we know.
    bool is_known = false;
    std::vector<std::string> certificate_names;
    std::shared_ptr<Server> server;
  };

  absl::Status CheckRoomFor(const Caller& caller) const;
  void Add(Connection connection);
  absl::Status AuthenticateRemote(uint64_t id, std::vector<std::string> names, Caller& caller);
  void Close(uint64_t id);

  const Core core_;
  const TlsOptions& tls_ = core_.options.tls;
  std::map<uint64_t, Connection> connections_;
  std::map<uint64_t, Connection> closing_;  // Without their servers. They still count.
  uint64_t last_id_ = 0;
  // Closing waits for handlers, which may be waiting for the loop.
  Worker closer_;
};

}  // namespace rocprofd::daemon
