#include "daemon/runtime/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

void Log(spdlog::level::level_enum level, std::string_view message) {
  static const auto logger = spdlog::stderr_logger_mt("rocprofd");
  logger->log(level, spdlog::string_view_t(Printable(message)));
}

}  // namespace

void LogInfo(std::string_view message) { Log(spdlog::level::info, message); }
void LogWarning(std::string_view message) { Log(spdlog::level::warn, message); }

}  // namespace rocprofd::daemon
