#include "agent-lib/sources/driver_events/smi_stream.h"

#include <algorithm>

namespace rocprofd::agent {

bool SmiStream::Feed(std::string_view bytes, uint64_t now_ns) {
  bool understood = true;
  while (!bytes.empty()) {
    const size_t newline = bytes.find('\n');
    // One byte too many marks a line that is too long.
    partial_line_ += bytes.substr(0, std::min(newline, kMaxLineBytes + 1 - partial_line_.size()));
    if (newline == std::string_view::npos) break;
    bytes.remove_prefix(newline + 1);
    understood &= partial_line_.size() <= kMaxLineBytes && Take(partial_line_, now_ns);
    partial_line_.clear();
  }
  return understood;
}

bool SmiStream::Take(std::string_view text, uint64_t now_ns) {
  std::optional<SmiLine> line = ParseSmiLine(text);
  if (!line) return false;
  rocprofd_record_t& record = line->event.record;
  if (record.start_ns == 0) record.start_ns = record.end_ns = now_ns;
  if (record.operation != ROCPROFD_DRIVER_PAGE_MIGRATION) line->event.gpu_id = gpu_id_;
  if (line->edge == SmiLine::Edge::kBegins) Begin(*line);
  if (line->edge == SmiLine::Edge::kEnds) End(*line);
  if (line->edge == SmiLine::Edge::kWhole) Send(line->event, 0, {});
  return true;
}

void SmiStream::Begin(const SmiLine& line) {
  if (const auto earlier = Find(line.event); earlier != open_.end()) {
    if (line.event.record.operation == ROCPROFD_DRIVER_QUEUE_EVICTION) {
      ++earlier->depth;
      return;
    }
    Send(earlier->event, ROCPROFD_DRIVER_END_NOT_SEEN, earlier->reset_cause);
    open_.erase(earlier);
  }
  if (open_.size() == kMaxOpen) GiveUpOldest();
  open_.push_back({line.event, std::string(line.reset_cause)});
}

void SmiStream::End(const SmiLine& line) {
  const auto open = Find(line.event);
  if (open == open_.end())
    return Send(line.event, ROCPROFD_DRIVER_START_NOT_SEEN, line.reset_cause);
  if (--open->depth != 0) return;
  rocprofd_record_t& record = open->event.record;
  record.end_ns = std::max(record.start_ns, line.event.record.end_ns);
  Send(open->event, line.event.flags, open->reset_cause);
  open_.erase(open);
}

std::deque<SmiStream::Open>::iterator SmiStream::Find(const rocprofd_driver_event_t& event) {
  return std::ranges::find_if(open_, [&](const Open& open) {
    return open.event.record.operation == event.record.operation &&
           open.event.address == event.address && open.event.gpu_id == event.gpu_id &&
           open.event.source_gpu_id == event.source_gpu_id;
  });
}

void SmiStream::Cut(uint64_t now_ns) {
  for (Open& open : open_) {
    rocprofd_record_t& record = open.event.record;
    record.end_ns = std::max(record.start_ns, now_ns);
    Send(open.event, ROCPROFD_DRIVER_UNFINISHED, open.reset_cause);
    record.start_ns = record.end_ns;
    open.event.flags |= ROCPROFD_DRIVER_CONTINUED;
  }
}

void SmiStream::GiveUp() {
  while (!open_.empty()) GiveUpOldest();
}

void SmiStream::GiveUpOldest() {
  Send(open_.front().event, ROCPROFD_DRIVER_END_NOT_SEEN, open_.front().reset_cause);
  open_.pop_front();
}

void SmiStream::ForgetPaging() {
  std::erase_if(open_, [](const Open& open) {
    return open.event.record.operation == ROCPROFD_DRIVER_PAGE_FAULT ||
           open.event.record.operation == ROCPROFD_DRIVER_PAGE_MIGRATION;
  });
}

void SmiStream::Send(rocprofd_driver_event_t event, uint32_t flags, std::string_view data) const {
  event.flags |= flags;
  event.record.data_size = data.size();
  emit_(event, data);
}

}  // namespace rocprofd::agent
