#include "daemon/api/service.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <functional>

#include "base/text.h"
#include "daemon/config/tls_files.h"
#include "daemon/host/audit.h"
#include "daemon/host/topology.h"
#include "rocprofd/v1/profiler.grpc.pb.h"

namespace rocprofd::daemon {
namespace {

using Context = grpc::ServerContext;

enum class Access {
  kObserve,  // A monitor may make this request.
  kUse,
  kAuditedUse,  // The request is logged when it succeeds too.
};

PeerCertificate CertificateOf(const Context& context) {
  PeerCertificate certificate;
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (!peer) return certificate;
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& value : peer->FindPropertyValues(property)) {
      const std::string name(value.begin(), value.end());
      if (std::ranges::count(certificate.names, name) == 0) certificate.names.push_back(name);
    }
  }
  for (const grpc::string_ref& pem : peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME))
    certificate.expiry_unix_ns = CertificateExpiryNs({pem.begin(), pem.end()});
  return certificate;
}

// Serializes a fetch's responses without copying their data.
class BlockSerializer {
 public:
  // It leaves other data in `response`, for the next to be read over.
  grpc::ByteBuffer Serialize(v1::FetchBlocksResponse& response) {
    using google::protobuf::io::CodedOutputStream;
    std::string* const data = new std::string(std::move(*response.mutable_data()));
    response.clear_data();
    std::string head = response.SerializeAsString();
    {
      constexpr uint32_t kLengthDelimited = 2;
      google::protobuf::io::StringOutputStream appended(&head);
      CodedOutputStream coded(&appended);
      coded.WriteTag(v1::FetchBlocksResponse::kDataFieldNumber << 3 | kLengthDelimited);
      coded.WriteVarint64(data->size());
    }
    response.set_allocated_data(spare_->data.exchange(nullptr));
    const grpc::Slice slices[] = {grpc::Slice(head), grpc::Slice(data->data(), data->size(),
                                                                 GiveBack, new Loan{data, spare_})};
    return {slices, std::size(slices)};
  }

 private:
  // gRPC may be done with a slice on any thread, and after the request has ended.
  struct Spare {
    ~Spare() { delete data; }
    std::atomic<std::string*> data = nullptr;
  };
  struct Loan {
    std::string* data;
    std::shared_ptr<Spare> spare;
  };

  static void GiveBack(void* lent) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(lent));
    delete loan->spare->data.exchange(loan->data);
  }

  const std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

// One request, from its authentication to its line in the audit log.
class Call {
 public:
  Call(Context* context, std::string_view action, Access access, std::string session = {})
      : context_(*context), action_(action), access_(access), session_(std::move(session)) {}

  template <typename Act>
  grpc::Status Run(const Core& core, const Authenticate& authenticate, Act act) {
    absl::Status status = authenticate(CertificateOf(context_), caller_);
    if (status.ok() && caller_.role == Role::kMonitor && access_ != Access::kObserve) {
      status = absl::PermissionDeniedError(
          "your certificate has the role monitor, which may look at the node but not use sessions");
    }
    bool done = false;
    if (status.ok()) {
      Requests requests(core, caller_);
      status = act(requests);
      // A caller who stops waiting has still stopped the session.
      done = status.ok() || absl::IsCancelled(status);
    }
    if (!done || access_ == Access::kAuditedUse) Log(done ? absl::OkStatus() : status);
    return {static_cast<grpc::StatusCode>(status.code()), ValidUtf8(MessageOf(status))};
  }

  void set_session(std::string id) { session_ = std::move(id); }
  void set_detail(std::string detail) { detail_ = std::move(detail); }

  auto cancelled() const {
    return [this] { return context_.IsCancelled(); };
  }

  // A stream is logged before any of it leaves.
  template <typename Stream, typename Response>
  bool Write(Stream& stream, const Response& response) {
    Log(absl::OkStatus());
    return stream.Write(response);
  }

 private:
  void Log(const absl::Status& result) {
    if (!std::exchange(logged_, true)) Audit(caller_, {action_, session_, detail_, result});
  }

  const Context& context_;
  const std::string_view action_;
  const Access access_;
  std::string session_;
  std::string detail_;
  Caller caller_;
  bool logged_ = false;
};

class ProfilerService final : public v1::Profiler::Service {
 public:
  ProfilerService(Core core, Authenticate authenticate)
      : core_(core), authenticate_(std::move(authenticate)) {
    // The generated handler would take only messages, and copy their data.
    const auto* service = v1::FetchRequest::descriptor()->file()->FindServiceByName("Profiler");
    MarkMethodStreamed(
        service->FindMethodByName("FetchBlocks")->index(),
        new grpc::internal::SplitServerStreamingHandler<v1::FetchRequest, grpc::ByteBuffer>(
            std::bind_front(&ProfilerService::StreamBlocks, this)));
  }

  grpc::Status GetNode(Context* context, const v1::GetNodeRequest*, v1::Node* response) override {
    return Observe(context, "node", response, [](Requests&) { return ReadNode(); });
  }
  grpc::Status ReadClock(Context* context, const v1::ReadClockRequest*,
                         v1::ClockPair* response) override {
    return Observe(context, "clock", response, [](Requests&) { return ReadClocks(); });
  }
  grpc::Status Diagnose(Context* context, const v1::DiagnoseRequest*,
                        v1::Diagnosis* response) override {
    return Observe(context, "diagnose", response, &Requests::Diagnose);
  }
  grpc::Status ListCounters(Context* context, const v1::ListCountersRequest* request,
                            v1::ListCountersResponse* response) override {
    return Observe(context, "counters", response, &Requests::ListCounters, *request);
  }
  grpc::Status ListProcesses(Context* context, const v1::ListProcessesRequest*,
                             v1::ListProcessesResponse* response) override {
    return Observe(context, "processes", response, &Requests::ListProcesses);
  }
  grpc::Status GetActivity(Context* context, const v1::GetActivityRequest* request,
                           v1::Activity* response) override {
    return Observe(context, "activity", response, &Requests::GetActivity, *request);
  }
  grpc::Status ListJobs(Context* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Observe(context, "jobs", response, &Requests::ListJobs, *request);
  }
  grpc::Status StartSession(Context* context, const v1::StartSessionRequest* request,
                            v1::Session* response) override {
    Call call(context, "start", Access::kAuditedUse);
    call.set_detail(request->config().ShortDebugString());
    return Answer(call, response, [&](Requests& requests) {
      absl::StatusOr<v1::Session> started = requests.Start(*request);
      if (started.ok()) call.set_session(started->id());
      return started;
    });
  }
  grpc::Status StopSession(Context* context, const v1::StopSessionRequest* request,
                           v1::Session* response) override {
    Call call(context, "stop", Access::kAuditedUse, request->id());
    return Answer(call, response, &Requests::Stop, request->id(), call.cancelled());
  }
  grpc::Status GetSession(Context* context, const v1::GetSessionRequest* request,
                          v1::Session* response) override {
    Call call(context, "show", Access::kUse, request->id());
    return Answer(call, response, &Requests::Get, *request, call.cancelled());
  }
  grpc::Status ListSessions(Context* context, const v1::ListSessionsRequest*,
                            v1::ListSessionsResponse* response) override {
    Call call(context, "list", Access::kUse);
    return Answer(call, response, &Requests::ListSessions);
  }
  grpc::Status DeleteSession(Context* context, const v1::DeleteSessionRequest* request,
                             v1::DeleteSessionResponse*) override {
    Call call(context, "delete", Access::kAuditedUse, request->id());
    return Run(call, [&](Requests& requests) { return requests.Delete(request->id()); });
  }
  grpc::Status FlushSession(Context* context, const v1::FlushSessionRequest* request,
                            v1::FlushSessionResponse* response) override {
    Call call(context, "flush", Access::kUse, request->id());
    return Answer(call, response, &Requests::Flush, *request);
  }
  grpc::Status DestroyBuffer(Context* context, const v1::DestroyBufferRequest* request,
                             v1::Session* response) override {
    Call call(context, "destroy-buffer", Access::kAuditedUse, request->id());
    return Answer(call, response, &Requests::DestroyBuffer, *request);
  }
  grpc::Status FetchRecords(Context* context, const v1::FetchRequest* request,
                            grpc::ServerWriter<v1::FetchRecordsResponse>* writer) override {
    Call call(context, "fetch", Access::kAuditedUse, request->id());
    return Run(call, [&](Requests& requests) {
      return requests.FetchRecords(*request, call.cancelled(), [&](const auto& response) {
        return call.Write(*writer, response);
      });
    });
  }

 private:
  using BlockStream = grpc::ServerSplitStreamer<v1::FetchRequest, grpc::ByteBuffer>;

  grpc::Status StreamBlocks(Context* context, BlockStream* stream) {
    v1::FetchRequest request;
    if (!stream->Read(&request)) return {grpc::INVALID_ARGUMENT, "there is no valid request"};
    Call call(context, "fetch", Access::kAuditedUse, request.id());
    BlockSerializer serializer;
    return Run(call, [&](Requests& requests) {
      return requests.FetchBlocks(request, call.cancelled(),
                                  [&](v1::FetchBlocksResponse& response) {
                                    return call.Write(*stream, serializer.Serialize(response));
                                  });
    });
  }

  grpc::Status Run(Call& call, absl::FunctionRef<absl::Status(Requests&)> act) const {
    return call.Run(core_, authenticate_, act);
  }

  // Runs `act` on the caller's Requests, and makes its result the response.
  template <typename Response, typename Act, typename... Arguments>
  grpc::Status Answer(Call& call, Response* response, Act act,
                      const Arguments&... arguments) const {
    return Run(call, [&](Requests& requests) {
      absl::StatusOr<Response> result = std::invoke(act, requests, arguments...);
      if (result.ok()) *response = std::move(*result);
      return result.status();
    });
  }

  // Answers a request that uses no session, and is therefore open to monitors.
  template <typename Response, typename Act, typename... Arguments>
  grpc::Status Observe(Context* context, std::string_view action, Response* response, Act act,
                       const Arguments&... arguments) const {
    Call call(context, action, Access::kObserve);
    return Answer(call, response, act, arguments...);
  }

  const Core core_;
  const Authenticate authenticate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeProfilerService(Core core, Authenticate authenticate) {
  return std::make_unique<ProfilerService>(core, std::move(authenticate));
}

}  // namespace rocprofd::daemon
