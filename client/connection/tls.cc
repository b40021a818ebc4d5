#include "client/connection/tls.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "client/connection/deadline.h"

namespace rocprofd::client {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> Reading(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), text.size()), BIO_free_all};
}

std::vector<Owned<X509>> CertificatesIn(const std::string& pem) {
  const Owned<BIO> text = Reading(pem);
  std::vector<Owned<X509>> found;
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr))
    found.emplace_back(next, X509_free);
  ERR_clear_error();
  return found;
}

Owned<EVP_PKEY> KeyIn(const std::string& pem) {
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  return {PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, no_passphrase, nullptr),
          EVP_PKEY_free};
}

std::string NameOf(const X509_NAME* name) {
  char text[256];
  return ValidUtf8(X509_NAME_oneline(name, text, sizeof text));
}

std::string TimeOf(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return FormatTime(std::max<time_t>(timegm(&parts), 0) * kSecond);
}

absl::StatusOr<std::string> ReadNamedBy(const char* variable, const char* what, const char* flag) {
  const char* path = std::getenv(variable);
  if (path == nullptr || !*path) {
    return absl::FailedPreconditionError(
        fmt::format("a host of the form NAME:PORT is reached by mutual TLS, which needs {}; give "
                    "{} or set {}, or use ssh://NAME",
                    what, flag, variable));
  }
  absl::StatusOr<std::string> text = ReadFile(path);
  RETURN_IF_ERROR(WithContext(text.status(), flag));
  return text;
}

absl::Status Unusable(const char* variable, std::string_view fault) {
  return absl::FailedPreconditionError(fmt::format("{} {}", std::getenv(variable), fault));
}

absl::StatusOr<UniqueFd> ConnectTcp(const Target& target, uint64_t deadline_ns) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(target.machine.c_str(), std::to_string(target.port).c_str(), &hints, &first))
    return absl::UnavailableError(gai_strerror(error));
  const Owned<addrinfo> addresses(first, freeaddrinfo);
  int error = ETIMEDOUT;
  for (const addrinfo* at = first; at != nullptr; at = at->ai_next) {
    const uint64_t left_ns = TimeLeftNs(deadline_ns);
    if (left_ns < kMillisecond) break;
    const timeval left{static_cast<time_t>(left_ns / kSecond),
                       static_cast<suseconds_t>(left_ns % kSecond / kMicrosecond)};
    UniqueFd fd(socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      setsockopt(fd.get(), SOL_SOCKET, option, &left, sizeof left);
    if (connect(fd.get(), at->ai_addr, at->ai_addrlen) == 0) return fd;
    error = errno;
  }
  return absl::ErrnoToStatus(error, "cannot connect");
}

struct Handshake {
  // X509_V_OK or the fault of the daemon's certificate, if the other side showed a certificate.
  std::optional<int64_t> verdict;
  bool is_refused = false;
};

Handshake ShakeHands(int socket, const Target& target, const TlsCredentials& credentials) {
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  for (const Owned<X509>& trusted : CertificatesIn(credentials.authority))
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), trusted.get());
  const Owned<SSL> tls(SSL_new(context.get()), SSL_free);
  SSL_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);  // A stranger must not see who we are.
  SSL_set1_host(tls.get(), target.machine.c_str());
  const std::vector<Owned<X509>> chain = CertificatesIn(credentials.certificate);
  SSL_use_certificate(tls.get(), chain[0].get());
  for (size_t i = 1; i < chain.size(); ++i) SSL_add1_chain_cert(tls.get(), chain[i].get());
  SSL_use_PrivateKey(tls.get(), KeyIn(credentials.key).get());
  constexpr unsigned char kHttp2[] = {2, 'h', '2'};
  SSL_set_alpn_protos(tls.get(), kHttp2, sizeof kHttp2);
  SSL_set_fd(tls.get(), socket);

  Handshake handshake;
  // OpenSSL writes without MSG_NOSIGNAL. A blocked signal goes with its thread.
  std::jthread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    // A daemon that accepts us speaks first. One that does not hangs up.
    char first_byte = 0;
    int result = SSL_connect(tls.get());
    if (result == 1) result = SSL_read(tls.get(), &first_byte, 1);
    handshake.is_refused = result <= 0 && SSL_get_error(tls.get(), result) != SSL_ERROR_WANT_READ;
  }).join();
  const int64_t verdict = SSL_get_verify_result(tls.get());
  if (verdict != X509_V_OK || SSL_get0_peer_certificate(tls.get())) handshake.verdict = verdict;
  return handshake;
}

}  // namespace

absl::StatusOr<TlsCredentials> LoadTlsCredentials() {
  TlsCredentials loaded;
  ASSIGN_OR_RETURN(loaded.certificate,
                   ReadNamedBy(kTlsCertVariable, "your certificate", "--tls-cert"));
  ASSIGN_OR_RETURN(loaded.key, ReadNamedBy(kTlsKeyVariable, "your certificate's key", "--tls-key"));
  ASSIGN_OR_RETURN(loaded.authority,
                   ReadNamedBy(kTlsCaVariable, "the authority that signed the daemon's certificate",
                               "--tls-ca"));
  const absl::Cleanup leave_no_errors = ERR_clear_error;
  if (CertificatesIn(loaded.authority).empty())
    return Unusable(kTlsCaVariable, "holds no certificate in PEM form");
  const std::vector<Owned<X509>> chain = CertificatesIn(loaded.certificate);
  if (chain.empty()) return Unusable(kTlsCertVariable, "holds no certificate in PEM form");
  const Owned<EVP_PKEY> key = KeyIn(loaded.key);
  if (!key) return Unusable(kTlsKeyVariable, "holds no key in PEM form without a passphrase");
  const X509* own = chain[0].get();
  if (X509_check_private_key(own, key.get()) != 1)
    return Unusable(kTlsKeyVariable,
                    fmt::format("is not the key of {}", std::getenv(kTlsCertVariable)));
  if (const ASN1_TIME* end = X509_get0_notAfter(own); X509_cmp_current_time(end) < 0)
    return Unusable(kTlsCertVariable,
                    fmt::format("expired on {}; ask for a new certificate", TimeOf(end)));
  if (const ASN1_TIME* begin = X509_get0_notBefore(own); X509_cmp_current_time(begin) > 0) {
    return Unusable(
        kTlsCertVariable,
        fmt::format("is not valid before {}; check this machine's clock", TimeOf(begin)));
  }
  return loaded;
}

absl::Status FindTlsFault(const Target& target, const TlsCredentials& credentials,
                          uint64_t deadline_ns) {
  const std::string where = HostAndPort(target.machine, target.port);
  const absl::StatusOr<UniqueFd> socket = ConnectTcp(target, deadline_ns);
  if (!socket.ok()) {
    return absl::UnavailableError(fmt::format("no daemon answers at {} ({}); it needs --listen",
                                              where, MessageOf(socket.status())));
  }
  const auto [verdict, is_refused] = ShakeHands(socket->get(), target, credentials);
  if (!verdict) {
    return absl::UnavailableError(
        fmt::format("{} does not answer in TLS; for an ssh port, give ssh://{}", where, where));
  }
  if (verdict != X509_V_OK) {
    const bool misnamed =
        verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return absl::UnauthenticatedError(
        fmt::format("the certificate of {} is not to be trusted ({}); {}", where,
                    X509_verify_cert_error_string(*verdict),
                    misnamed ? "call the node by a name that it has"
                    : verdict == X509_V_ERR_CERT_HAS_EXPIRED
                        ? "its operator must renew it"
                        : "--tls-ca must be the authority that signed it"));
  }
  if (!is_refused) return absl::OkStatus();
  const std::vector<Owned<X509>> chain = CertificatesIn(credentials.certificate);
  return absl::UnauthenticatedError(fmt::format(
      "{} refused your certificate, {}, which {} signed; you need a client certificate from the "
      "authority in the daemon's --tls-client-ca",
      where, NameOf(X509_get_subject_name(chain[0].get())),
      NameOf(X509_get_issuer_name(chain[0].get()))));
}

}  // namespace rocprofd::client
