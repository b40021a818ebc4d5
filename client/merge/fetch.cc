#include "client/merge/fetch.h"

#include <mutex>
#include <numeric>
#include <vector>

#include "client/connection/download.h"
#include "client/merge/merged_capture.h"
#include "client/merge/merged_session.h"

namespace rocprofd::merge {
namespace {

using client::Connection;
using client::Host;

// Each download takes some megabytes of memory, and all share one link.
constexpr size_t kMaxDownloads = 16;

// Reads no further than the first block, and returns how many bytes there are in all.
absl::StatusOr<uint64_t> ReadStart(Connection& daemon, v1::FetchRequest request, NodePart& part) {
  request.set_follow(false);
  uint64_t size = 0;
  auto take = [&](const v1::FetchBlocksResponse& response) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::CaptureStart start, ParseCaptureStart(response.data()));
    part.node = start.node();
    part.session = start.session();
    size = response.end_offset();
    return absl::CancelledError();
  };
  const absl::Status fetched = daemon.FetchBlocks(request, take);
  if (!absl::IsCancelled(fetched)) RETURN_IF_ERROR(fetched);
  return size;
}

// Lets all the downloads write to one sink. Once that has failed, each gets its error.
class SharedSink {
 public:
  SharedSink(CaptureSink& sink, size_t hosts, uint64_t total)
      : sink_(sink), total_(total), done_(hosts) {}

  absl::Status Write(std::string_view blocks, size_t host, uint64_t next_offset) {
    const std::scoped_lock lock(mutex_);
    done_[host] = next_offset;
    sink_.Progress(std::reduce(done_.begin(), done_.end()), total_);
    if (status_.ok()) status_ = sink_.Write(blocks);
    return status_;
  }

  // Call it only once all downloads have ended.
  const absl::Status& status() const { return status_; }

 private:
  CaptureSink& sink_;
  const uint64_t total_;
  std::mutex mutex_;
  std::vector<uint64_t> done_;
  absl::Status status_;
};

}  // namespace

absl::Status FetchUnchanged(Participants& hosts, const v1::FetchRequest& request,
                            CaptureSink& sink) {
  return hosts.Step([&](Host& host, NodePart& part) {
    auto take = [&](const v1::FetchBlocksResponse& response) {
      if (response.has_session()) {
        part.session = response.session();
        return absl::OkStatus();
      }
      sink.Progress(response.next_offset(), response.end_offset());
      return sink.Write(response.data());
    };
    return client::Download(host, request, take, [&](auto& cause) { hosts.TellOfBreak(cause); });
  });
}

absl::Status FetchAndMerge(Participants& hosts, const v1::FetchRequest& request,
                           CaptureSink& sink) {
  // The capture's first block needs those of all nodes.
  std::vector<uint64_t> sizes(hosts.cluster().size());
  auto read_start = [&](Connection& daemon, NodePart& part) -> absl::Status {
    RETURN_IF_ERROR(part.UpdateClock(daemon));
    ASSIGN_OR_RETURN(sizes[part.index], ReadStart(daemon, request, part));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(hosts.RetryEach(read_start));
  for (NodePart& part : hosts.parts()) {
    if (!part.status.ok()) part.clock.reset();  // Too old to be the capture's.
  }
  hosts.PrepareToMerge();
  RETURN_IF_ERROR(sink.Write(MergedBeginning(hosts.parts(), MergeSessions(hosts.parts()))));

  uint64_t total = 0;
  for (const NodePart& part : hosts.parts()) total += sizes[part.index];
  SharedSink shared(sink, sizes.size(), request.follow() ? 0 : total);
  auto download = [&](Host& host, NodePart& part) {
    BlockTranslator translator(part);
    auto take = [&](const v1::FetchBlocksResponse& response) -> absl::Status {
      if (response.has_session()) part.session = response.session();
      ASSIGN_OR_RETURN(const std::string_view blocks, translator.Translate(response.data()));
      return shared.Write(blocks, part.index, response.next_offset());
    };
    return client::Download(host, request, take, [&](auto& cause) { hosts.TellOfBreak(cause); });
  };
  // A subscription lasts as long as the session, so none can wait for its turn.
  const absl::Status fetched =
      hosts.Step(download, request.follow() ? client::kAllAtOnce : kMaxDownloads);
  return shared.status().ok() ? fetched : shared.status();
}

}  // namespace rocprofd::merge
