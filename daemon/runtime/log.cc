#include "daemon/runtime/log.h"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

void Log(spdlog::level::level_enum level, const char* priority, std::string_view message) {
  if (LogsToJournal()) {
    // The journal takes the priority from the line's start, and adds the time and our name itself.
    std::fprintf(stderr, "%s%s\n", priority, Printable(message).c_str());
    return;
  }
  static const auto logger = spdlog::stderr_logger_mt("rocprofd");
  logger->log(level, spdlog::string_view_t(Printable(message)));
}

}  // namespace

void LogInfo(std::string_view message) { Log(spdlog::level::info, SD_INFO, message); }
void LogWarning(std::string_view message) { Log(spdlog::level::warn, SD_WARNING, message); }
void LogError(std::string_view message) { Log(spdlog::level::err, SD_ERR, message); }

bool LogsToJournal() {
  static const bool kIsJournal = [] {
    // A service's children inherit the variable even if their output goes elsewhere.
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat about {};
    return stream != nullptr && fstat(STDERR_FILENO, &about) == 0 &&
           fmt::format("{}:{}", about.st_dev, about.st_ino) == stream;
  }();
  return kIsJournal;
}

}  // namespace rocprofd::daemon
