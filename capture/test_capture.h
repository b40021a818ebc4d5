// Builds a capture file for a unit test, a block at a time, and removes it afterwards.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <string_view>

#include "base/files.h"
#include "capture/block.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {

class TestCapture {
 public:
  explicit TestCapture(const v1::CaptureStart& start = {}) {
    AddBlock(MakeMessageBlock(kStartBlock, 0, start));
  }
  ~TestCapture() { unlink(path_.c_str()); }

  // The process's key is its pid.
  void AddProcess(uint32_t pid, const std::string& name = "program") {
    v1::Process process;
    process.set_key(pid);
    process.set_pid(pid);
    process.set_name(name);
    AddBlock(MakeMessageBlock(kProcessBlock, pid, process));
  }

  // Adds a block of one record. Sets the record's size and kind.
  template <typename Record>
  void Add(uint32_t pid, rocprofd_kind_t kind, const Record& record, std::string_view data = {}) {
    RecordList list;
    auto* added = reinterpret_cast<char*>(&list.AppendBlank(kind, sizeof record, data.size()));
    constexpr size_t kSet = offsetof(rocprofd_record_t, thread_id);
    std::memcpy(added + kSet, reinterpret_cast<const char*>(&record) + kSet, sizeof record - kSet);
    data.copy(added + sizeof record, data.size());
    AddBlock(MakeRecordBlock(encoder_, *FindSchema(kind), pid, list));
    events_ += abi::IsEventKind(kind);
  }

  void AddBlock(std::string block) {
    SetOffset(block, bytes_.size());
    bytes_ += block;
  }

  // Adds the last block, which says that the session was complete.
  void Finish() {
    v1::Session session;
    session.set_state(v1::SESSION_STATE_FINISHED);
    session.add_buffers()->set_held(events_);
    session.mutable_completeness()->set_complete(true);
    session.mutable_completeness()->set_produced(events_);
    session.mutable_completeness()->set_delivered(events_);
    AddBlock(MakeMessageBlock(kEndBlock, 0, session));
  }

  std::string& bytes() { return bytes_; }

  // Returns the path.
  const std::string& Write() {
    EXPECT_TRUE(ReplaceFile(path_, bytes_).ok());
    return path_;
  }

 private:
  const std::string path_ = testing::TempDir() + std::to_string(getpid()) + "-" +
                            std::to_string(reinterpret_cast<uintptr_t>(this)) + ".rocap";
  std::string bytes_ = FileHeader();
  ColumnEncoder encoder_;
  uint64_t events_ = 0;
};

}  // namespace rocprofd::capture
