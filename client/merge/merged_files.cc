#include "client/merge/merged_files.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/random_id.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/capture_reader.h"
#include "capture/code_images.h"
#include "client/merge/merged_capture.h"
#include "client/merge/merged_session.h"

namespace rocprofd::merge {
namespace {

using capture::CaptureReader;
using Writer = absl::FunctionRef<absl::Status(std::string_view)>;

// Nothing in a file tells how well its node kept the time. NTP does better than this on a cluster.
constexpr uint64_t kWallClockErrorNs = 10 * kMillisecond;

int64_t BootedAt(const v1::Node& node) {
  return static_cast<int64_t>(node.clock().unix_ns() - node.clock().boottime_ns());
}

bool IsSameBoot(const v1::Node& a, const v1::Node& b) {
  return !a.boot_id().empty() && a.boot_id() == b.boot_id();
}

absl::StatusOr<std::vector<NodePart>> ReadParts(const std::vector<std::string>& paths) {
  std::vector<NodePart> parts;
  std::map<uint64_t, std::string> file_of_process;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const auto reader, CaptureReader::Open(path));
    for (const auto& [key, catalog] : reader->processes()) {
      const auto [earlier, is_new] = file_of_process.try_emplace(key, path);
      if (is_new) continue;
      return absl::FailedPreconditionError(fmt::format(
          "{} and {} both have process {} ({}), whose work would count twice, or seem to stop "
          "between them; leave one out, or compare them with `rocprofctl diff`",
          earlier->second, path, catalog.process().pid(), catalog.process().name()));
    }
    parts.push_back({.host = path, .node = reader->node(), .session = reader->session()});
    parts.back().title = ValidUtf8(path);
  }
  return parts;
}

// Gives the files of one node the same index and name.
absl::Status NameNodes(std::span<NodePart> parts) {
  std::map<std::string, const NodePart*> by_name;
  uint32_t next_index = 0;
  for (NodePart& part : parts) {
    const auto same = std::ranges::find_if(parts.data(), &part, [&](const NodePart& earlier) {
      return IsSameBoot(earlier.node, part.node) && earlier.node.hostname() == part.node.hostname();
    });
    if (same != &part) {
      part.index = same->index;
      part.hostname = same->hostname;
      continue;
    }
    part.index = next_index;
    next_index += part.IndexesTaken();
    if (!part.has_several_nodes()) {
      const auto namesake = by_name.find(part.hostname = part.node.hostname());
      if (namesake != by_name.end() && !namesake->second->has_several_nodes())
        part.hostname += fmt::format("#{}", part.index + 1);
    }
    std::set<std::string> names = {part.hostname};
    const v1::Session session = part.session.value_or(v1::Session());
    for (const v1::NodeAccount& node : session.nodes()) {
      if (node.error().empty()) names.insert(node.hostname());
    }
    for (const std::string& name : names) {
      if (name.empty() || by_name.try_emplace(name, &part).second) continue;
      return absl::FailedPreconditionError(fmt::format(
          "{} and {} both have the node {}, and one has been merged with other nodes; merge that "
          "node's own captures instead",
          by_name[name]->host, part.host, name));
    }
  }
  const bool is_one_node = next_index == 1 && !parts[0].has_several_nodes();
  for (NodePart& part : parts) part.is_only_node = is_one_node;
  return absl::OkStatus();
}

// The capture gets the clock of the node that has been up longest, so that no time is negative.
void AlignByWallClocks(std::span<NodePart> parts) {
  // A wall clock is adjusted all the while, so one reading must serve a whole boot.
  auto first_of_boot = [&](const NodePart& part) -> const v1::Node& {
    return std::ranges::find_if(
               parts.data(), &part,
               [&](const NodePart& earlier) { return IsSameBoot(earlier.node, part.node); })
        ->node;
  };
  const v1::Node* reference = &parts[0].node;
  for (const NodePart& part : parts) {
    if (BootedAt(first_of_boot(part)) < BootedAt(*reference)) reference = &first_of_boot(part);
  }
  for (NodePart& part : parts) {
    const v1::Node& node = first_of_boot(part);
    if (&node == reference) continue;
    part.offset = {
        static_cast<int64_t>(static_cast<uint64_t>(BootedAt(node)) - BootedAt(*reference)),
        kWallClockErrorNs};
  }
}

// Each session has its own ids for code. Here equal code gets one id, so that its samples add up,
// and is stored once.
absl::Status CopyCode(CaptureReader& reader, std::set<uint64_t>& stored, Writer write) {
  ASSIGN_OR_RETURN(const capture::CodeImages images, capture::CodeImages::Read(reader));
  struct Content {
    uint64_t id;
    bool is_new;
  };
  std::map<uint64_t, Content> by_old_id;
  return reader.ReadBlocks(capture::kCodePieceBlock, [&](const capture::Block& block) {
    v1::CodePiece piece;
    RETURN_IF_ERROR(capture::ParsePayload(block, piece));
    const auto [content, is_first_piece] = by_old_id.try_emplace(piece.content_id());
    if (is_first_piece) {
      const absl::StatusOr<std::string> bytes = images.Bytes(piece.content_id());
      const uint64_t id = bytes.ok() ? XXH3_64bits(bytes->data(), bytes->size())
                                     : piece.content_id() + stored.size() + 1;
      content->second = {id, stored.insert(id).second};
    }
    piece.set_content_id(content->second.id);
    if (!content->second.is_new) piece.clear_zstd();
    return write(capture::MakeMessageBlock(block.header.type, block.header.process_key, piece));
  });
}

}  // namespace

absl::StatusOr<MergedFiles> MergeFiles(const std::vector<std::string>& paths, Writer write) {
  ASSIGN_OR_RETURN(std::vector<NodePart> parts, ReadParts(paths));
  RETURN_IF_ERROR(NameNodes(parts));
  AlignByWallClocks(parts);

  MergedFiles merged{MergeSessions(parts)};
  merged.session.set_id(RandomId());  // No fetch can be resumed into it.
  RETURN_IF_ERROR(write(MergedBeginning(parts, merged.session)));

  std::set<uint64_t> stored_code;
  for (NodePart& part : parts) {
    // Each file is opened anew, since there may be more files than descriptors.
    ASSIGN_OR_RETURN(const auto reader, CaptureReader::Open(part.host));
    BlockTranslator translator(part);
    RETURN_IF_ERROR(reader->ReadBlocks(std::nullopt, [&](const capture::Block& block) {
      if (block.header.type == capture::kCodePieceBlock) return absl::OkStatus();
      const absl::StatusOr<std::string_view> translated = translator.Translate(block);
      return translated.ok() ? write(*translated) : WithContext(translated.status(), part.host);
    }));
    RETURN_IF_ERROR(CopyCode(*reader, stored_code, write));
    merged.events += reader->event_count();
  }
  RETURN_IF_ERROR(write(capture::MakeMessageBlock(capture::kEndBlock, 0, merged.session)));
  return merged;
}

}  // namespace rocprofd::merge
