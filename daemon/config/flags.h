// The daemon's settings, declared once: each flag is also a key of the configuration file.
#pragma once

#include <string>

#include "daemon/config/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace rocprofd::daemon {

struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

void AddFlags(CLI::App& app, Options& options, TlsFiles& tls_files);

// Adds the flags that a [[quota]] table may have too.
void AddQuotaFlags(CLI::App& app, Quota& quota);

// Makes each size among the flags refuse a small number without a unit, such as 8 for 8GB.
void RequireUnits(CLI::App& app);

// Whether a reload applies a change of this key.
bool IsReloaded(const std::string& key);

}  // namespace rocprofd::daemon
