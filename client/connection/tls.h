// The client's side of mutual TLS. gRPC makes the connection, but does not say why one fails.
#pragma once

#include <string>

#include "client/connection/target.h"

namespace rocprofd::client {

// Each variable names a PEM file.
inline constexpr char kTlsCertVariable[] = "ROCPROFD_TLS_CERT";
inline constexpr char kTlsKeyVariable[] = "ROCPROFD_TLS_KEY";
inline constexpr char kTlsCaVariable[] = "ROCPROFD_TLS_CA";

// Each field is PEM text.
struct TlsCredentials {
  std::string certificate;
  std::string key;
  std::string authority;
};

// Refuses what no daemon would accept, such as an expired certificate or another one's key.
absl::StatusOr<TlsCredentials> LoadTlsCredentials();

// Shakes hands once more, to learn why a connection failed. It returns OK if that shows no fault.
absl::Status FindTlsFault(const Target& target, const TlsCredentials& credentials,
                          uint64_t deadline_ns);

}  // namespace rocprofd::client
