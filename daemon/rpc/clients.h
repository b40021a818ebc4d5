#pragma once

#include <map>
#include <memory>

#include "base/unique_fd.h"
#include "daemon/rpc/requests.h"
#include "daemon/worker.h"

namespace rocprofd::daemon {

// Serves gRPC to the clients on the Unix socket. This is the only place that knows gRPC.
//
// gRPC does not tell a handler who its peer is. So each connection is given to a server of its own,
// which has no port and answers only as that caller.
class Clients {
 public:
  explicit Clients(Core core);
  ~Clients();

  void Accept(UniqueFd socket, ProcessIdentity process);

  // Ends every connection, and then calls `done` on the loop, which must keep running until then.
  void CloseAll(std::function<void()> done);

 private:
  class Connection;

  void Close(uint64_t id);

  const Core core_;
  std::map<uint64_t, std::shared_ptr<Connection>> connections_;
  uint64_t last_id_ = 0;
  // Closing waits for handlers, which may be waiting for the loop.
  Worker closer_;
};

}  // namespace rocprofd::daemon
