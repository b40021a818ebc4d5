#include "daemon/config/tls_files.h"

#include <fmt/core.h>
#include <openssl/pem.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "base/files.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// Returns null if `pem` has no such object.
template <typename Object>
std::shared_ptr<Object> Decode(const std::string& pem,
                               Object* (*read)(BIO*, Object**, pem_password_cb*, void*),
                               void (*free)(Object*)) {
  const std::shared_ptr<BIO> text(BIO_new_mem_buf(pem.data(), pem.size()), BIO_free);
  auto no_password = [](char*, int, int, void*) { return -1; };
  return {read(text.get(), nullptr, no_password, nullptr), free};
}

}  // namespace

absl::Status ReadTlsFiles(const TlsFiles& files, TlsOptions& options) {
  ASSIGN_OR_RETURN(options.certificate, ReadFile(files.certificate));
  ASSIGN_OR_RETURN(options.key, ReadFile(files.key));
  ASSIGN_OR_RETURN(options.client_ca, ReadFile(files.client_ca));
  const auto certificate = Decode(options.certificate, PEM_read_bio_X509, X509_free);
  const auto key = Decode(options.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  auto lacks = [](const std::string& path, std::string_view what) {
    return absl::InvalidArgumentError(fmt::format("{} has no {} in PEM format", path, what));
  };
  if (!certificate) return lacks(files.certificate, "certificate");
  if (!key) return lacks(files.key, "unencrypted private key");
  if (!Decode(options.client_ca, PEM_read_bio_X509, X509_free)) {
    return lacks(files.client_ca, "certificate");
  }
  if (X509_check_private_key(certificate.get(), key.get()) == 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} is not the key of {}", files.key, files.certificate));
}

absl::Status CheckCertificateDates(const TlsOptions& options) {
  if (options.certificate.empty()) return absl::OkStatus();
  const auto certificate = Decode(options.certificate, PEM_read_bio_X509, X509_free);
  const int order = X509_cmp_timeframe(nullptr, X509_get0_notBefore(certificate.get()),
                                       X509_get0_notAfter(certificate.get()));
  if (order == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the node's certificate {}, so remote clients will refuse it; renew it, or set the clock",
      order > 0 ? "has expired" : "is not valid yet"));
}

uint64_t CertificateExpiryNs(const std::string& pem) {
  const auto certificate = Decode(pem, PEM_read_bio_X509, X509_free);
  tm expiry{};
  if (!certificate || ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &expiry) != 1)
    return 0;
  // A certificate without an end has the year 9999, which does not fit.
  return std::clamp<int64_t>(timegm(&expiry), 0, INT64_MAX / kSecond) * kSecond;
}

}  // namespace rocprofd::daemon
