// fetch_streams serve SOCKET: a bare gRPC server. It sends one message from memory, over and over.
// fetch_streams SOCKET SESSION: times that server, and the daemon of ROCPROFD_RUNTIME_DIR.
//
//   daemon 0   fetches the session, and answers with bytes per second, bytes and messages
//   bare 0     the same, for as many bytes in as many messages as the last fetch had

#include <absl/strings/numbers.h>
#include <grpcpp/grpcpp.h>

#include "benchmarks/programs/batches.h"
#include "client/connection/connection.h"
#include "rocprofd/v1/profiler.grpc.pb.h"

namespace rocprofd::benchmark {
namespace {

struct Received {
  uint64_t bytes = 0;
  uint64_t messages = 0;

  void Count(const v1::FetchBlocksResponse& response) {
    bytes += response.data().size();
    ++messages;
  }
};

// The request's `id` is the number of messages, and its `offset` their size.
class BareService final : public v1::Profiler::Service {
  grpc::Status FetchBlocks(grpc::ServerContext*, const v1::FetchRequest* request,
                           grpc::ServerWriter<v1::FetchBlocksResponse>* writer) override {
    uint64_t left = 0;
    if (!absl::SimpleAtoi(request->id(), &left)) return {grpc::INVALID_ARGUMENT, "not a count"};
    v1::FetchBlocksResponse response;
    response.mutable_data()->assign(request->offset(), 'x');
    while (left > 0 && writer->Write(response)) --left;
    return grpc::Status::OK;
  }
};

void Require(bool condition, std::string_view failure) {
  if (condition) return;
  std::cerr << failure << '\n';
  _exit(EXIT_FAILURE);
}

int ServeBareStream(const std::string& address) {
  BareService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials()).RegisterService(&service);
  const auto server = builder.BuildAndStart();
  Require(server != nullptr, "cannot listen at " + address);
  return Serve({});
}

Received FetchSession(client::Connection& daemon, const std::string& session) {
  v1::FetchRequest request;
  request.set_id(session);
  Received received;
  const absl::Status status = daemon.FetchBlocks(request, [&](const auto& response) {
    received.Count(response);
    return absl::OkStatus();
  });
  Require(status.ok(), MessageOf(status));
  return received;
}

Received FetchBare(v1::Profiler::Stub& server, const Received& like) {
  Require(like.messages > 0, "fetch from the daemon first");
  v1::FetchRequest request;
  request.set_id(std::to_string(like.messages));
  request.set_offset(like.bytes / like.messages);
  grpc::ClientContext context;
  const auto stream = server.FetchBlocks(&context, request);
  Received received;
  for (v1::FetchBlocksResponse response; stream->Read(&response);) received.Count(response);
  const grpc::Status status = stream->Finish();
  Require(status.ok(), status.error_message());
  return received;
}

Workload Timed(const std::function<Received()>& fetch) {
  return [fetch](uint64_t) {
    Received received;
    const double ns = TimeEach(CLOCK_MONOTONIC, 1, [&] { received = fetch(); });
    const double bytes = received.bytes;
    return Figures{bytes / ns * abi::kNsPerSecond, bytes, static_cast<double>(received.messages)};
  };
}

int Compare(const std::string& address, const std::string& session) {
  const auto daemon = client::Connection::Open("");
  Require(daemon.ok(), MessageOf(daemon.status()));
  const auto bare =
      v1::Profiler::NewStub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  Received last;
  return Serve({{"daemon", Timed([&] { return last = FetchSession(**daemon, session); })},
                {"bare", Timed([&] { return FetchBare(*bare, last); })}});
}

}  // namespace
}  // namespace rocprofd::benchmark

int main(int argc, char** argv) {
  namespace benchmark = rocprofd::benchmark;
  benchmark::Require(argc == 3, "usage: fetch_streams serve SOCKET | fetch_streams SOCKET SESSION");
  const std::string scheme = "unix:";
  return std::string_view(argv[1]) == "serve" ? benchmark::ServeBareStream(scheme + argv[2])
                                              : benchmark::Compare(scheme + argv[1], argv[2]);
}
