#include "daemon/api/metrics/metrics_server.h"

#include <CivetServer.h>
#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "daemon/api/metrics/collector.h"
#include "daemon/config/address.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

// The HTTP server's exception does not say why it cannot start. The first line of its log does.
thread_local std::string g_first_error;

int KeepFirstError(const mg_connection*, const char* message) {
  if (g_first_error.empty()) g_first_error = message;
  return 1;
}

class Endpoint final : public prometheus::Collectable {
 public:
  explicit Endpoint(Collector& collector) : collector_(collector) {}

  std::vector<prometheus::MetricFamily> Collect() const override { return collector_.Collect(); }

 private:
  Collector& collector_;
};

}  // namespace

MetricsServer::MetricsServer() = default;

MetricsServer::~MetricsServer() {
  if (collector_) collector_->Stop();
}

absl::Status MetricsServer::Start(const MetricsOptions& options, Sources sources) {
  if (options.listen.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Address address, ParseAddress(options.listen));
  const std::string port = HostAndPort(address.host, address.port);

  CivetCallbacks callbacks;
  callbacks.log_message = KeepFirstError;
  const std::vector<std::string> settings = {"listening_ports",    port,  "num_threads", "8",
                                             "request_timeout_ms", "5000"};
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(settings, &callbacks);
  } catch (const CivetException&) {
    return absl::UnavailableError(fmt::format(
        "cannot serve metrics on {}: {}; choose another --metrics-listen", port, g_first_error));
  }
  collector_ = std::make_unique<Collector>(sources);
  endpoint_ = std::make_shared<Endpoint>(*collector_);
  exposer_->RegisterCollectable(endpoint_);
  LogInfo(fmt::format("metrics at http://{}/metrics",
                      HostAndPort(address.host, exposer_->GetListeningPorts().at(0))));
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
