#include "client/export/formats.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <zlib.h>

#include "client/export/exporters.h"

namespace rocprofd::exporters {
namespace {

// Each test below accepts only what we write. Another tool's file in the same format may be the
// only record of its run, where ours can be exported again.

using output::BeginningOf;

// Our trace begins with a packet of under 128 bytes, which clears the state of sequence 1.
bool IsOurPerfetto(int fd) {
  const std::string bytes = BeginningOf(fd, 6);
  return bytes.starts_with('\x0a') && bytes.ends_with("\x50\x01\x68\x01");
}

bool IsOurChrome(int fd) {
  constexpr std::string_view kStart =
      R"({"schemaVersion":1,"displayTimeUnit":"ns","baseTimeNanoseconds":)";
  return BeginningOf(fd, kStart.size()) == kStart;
}

bool IsOurHtml(int fd) {
  const std::string bytes = BeginningOf(fd, 16 << 10);
  return bytes.starts_with("<!DOCTYPE html>") &&
         bytes.find("<title>rocprofd report</title>") != std::string::npos;
}

bool IsOurRocpd(int fd) {
  sqlite3* database = nullptr;
  const std::string uri = fmt::format("file:/proc/self/fd/{}?immutable=1", fd);
  const bool has_our_table =
      sqlite3_open_v2(uri.c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr) ==
          SQLITE_OK &&
      sqlite3_exec(database, "SELECT 1 FROM rocprofd_unfinished LIMIT 0", nullptr, nullptr,
                   nullptr) == SQLITE_OK;
  sqlite3_close(database);
  return has_our_table;
}

// Our profile begins with the time, perhaps the duration, and then the one type of sample.
bool IsOurPprof(int fd) {
  constexpr std::string_view kSampleType = "\x0a\x04\x08\x01\x10\x02";
  gzFile file = gzdopen(dup(fd), "rb");
  if (file == nullptr) return false;
  char bytes[32] = {};
  const bool is_gzipped = gzread(file, bytes, sizeof bytes) > 0 && gzdirect(file) == 0;
  gzclose(file);
  return is_gzipped && bytes[0] == '\x48' &&
         std::string_view(bytes, sizeof bytes).find(kSampleType) != std::string_view::npos;
}

bool IsOurCsv(int fd) { return BeginningOf(fd, 1) == "\""; }

// A stream has no signature, but no other file has such a name.
bool IsOurAtt(int) { return true; }

constexpr Format kFormats[] = {
    {.name = "csv", .kind = {"an exported table", "", IsOurCsv}, .write_folder = WriteCsv},
    {.name = "pftrace",
     .kind = {"an exported Perfetto trace", ".pftrace", IsOurPerfetto},
     .write_file = WritePerfetto,
     .write_file_by_queue = WritePerfettoByQueue},
    {"chrome", {"an exported Chrome trace", ".json", IsOurChrome}, WriteChrome, WriteChromeByRank},
    {.name = "rocpd",
     .kind = {"an exported database", ".db", IsOurRocpd},
     .write_file = WriteRocpd,
     .needs_path = true},
    {"html", {"an exported report", ".html", IsOurHtml}, WriteHtml},
    {.name = "att",
     .kind = {"an exported thread trace", "", IsOurAtt},
     .write_folder = WriteAtt,
     .writes_despite_loss = true,
     .caveat = WhyAttIsRaw},
    {"pprof", {"an exported profile", ".pb.gz", IsOurPprof}, WritePprof},
};

}  // namespace

std::span<const Format> AllFormats() { return kFormats; }

}  // namespace rocprofd::exporters
