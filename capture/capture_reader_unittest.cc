#include "capture/capture_reader.h"

#include <gmock/gmock.h>

#include "capture/test_capture.h"

namespace rocprofd::capture {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CaptureReaderTest : public testing::Test {
 protected:
  CaptureReaderTest() {
    capture_.AddProcess(7);
    capture_.Add(7, ROCPROFD_KIND_KERNEL_SYMBOL, rocprofd_kernel_symbol_t{.kernel_id = 3}, "_Z1fv");
    capture_.Add(7, ROCPROFD_KIND_KERNEL_DISPATCH, rocprofd_dispatch_t{.kernel_id = 3});
    dispatch_end_ = capture_.bytes().size();
    capture_.Add(7, ROCPROFD_KIND_MARKER, rocprofd_marker_t{}, "step");
    marker_end_ = capture_.bytes().size();
  }

  static std::vector<std::string> EventNames(CaptureReader& reader) {
    std::vector<std::string> names;
    const absl::Status status = reader.Read(EventKinds(), [&](const Batch& batch) {
      for (const auto& record : batch.records) names.emplace_back(batch.catalog.NameOf(record));
      return absl::OkStatus();
    });
    EXPECT_TRUE(status.ok()) << status;
    return names;
  }

  std::string OpenError() { return MessageOf(CaptureReader::Open(capture_.Write()).status()); }

  TestCapture capture_;
  size_t dispatch_end_;
  size_t marker_end_;
};

TEST_F(CaptureReaderTest, ReadsAWholeFileTwice) {
  capture_.Finish();
  const auto reader = CaptureReader::Open(capture_.Write()).value();
  EXPECT_TRUE(reader->session().completeness().complete());
  EXPECT_THAT(EventNames(*reader), ElementsAre("f()", "step"));
  EXPECT_THAT(EventNames(*reader), ElementsAre("f()", "step"));
}

TEST_F(CaptureReaderTest, ReadsACutFileUpToItsLastWholeBlock) {
  capture_.Finish();
  while (capture_.bytes().size() > dispatch_end_) {
    capture_.bytes().pop_back();
    const auto reader = CaptureReader::Open(capture_.Write()).value();
    const bool has_marker = capture_.bytes().size() >= marker_end_;
    EXPECT_EQ(EventNames(*reader).size(), has_marker ? 2 : 1);
    EXPECT_EQ(reader->resume_point().offset, has_marker ? marker_end_ : dispatch_end_);
    EXPECT_FALSE(reader->session().completeness().complete());
    EXPECT_THAT(reader->session().completeness().problems(), ElementsAre(HasSubstr("cut off")));
  }
}

TEST_F(CaptureReaderTest, FindsAChangeToAnyByteOfAnyBlock) {
  capture_.Finish();
  for (size_t i = kFileHeaderBytes; i < capture_.bytes().size(); ++i) {
    capture_.bytes()[i] ^= 0x10;
    EXPECT_THAT(OpenError(), HasSubstr("checksum is wrong")) << "byte " << i;
    capture_.bytes()[i] ^= 0x10;
  }
}

TEST_F(CaptureReaderTest, NoticesAMissingBlock) {
  capture_.Finish();
  capture_.bytes().erase(dispatch_end_, marker_end_ - dispatch_end_);
  const auto reader = CaptureReader::Open(capture_.Write()).value();
  EXPECT_THAT(reader->session().completeness().problems(),
              ElementsAre(HasSubstr("lacks 1 record")));
}

TEST_F(CaptureReaderTest, SkipsBlocksOfUnknownTypes) {
  capture_.AddBlock(MakeMessageBlock(/*a future event=*/30, 7, v1::Node()));
  capture_.AddBlock(MakeMessageBlock(/*a future message=*/0x1ff, 7, v1::Node()));
  capture_.Finish();
  EXPECT_THAT(EventNames(*CaptureReader::Open(capture_.Write()).value()),
              ElementsAre("f()", "step"));
}

TEST_F(CaptureReaderTest, SaysWhyAFileIsNotACapture) {
  capture_.bytes()[8] = 9;
  EXPECT_THAT(OpenError(), HasSubstr("format version 9"));
  capture_.bytes().erase(6, 1);
  EXPECT_THAT(OpenError(), HasSubstr("transfer as text"));
  capture_.bytes() = "Kind,Agent_Id\n";
  EXPECT_THAT(OpenError(), HasSubstr("not a rocprofd capture"));
  capture_.bytes() = FileHeader();
  EXPECT_THAT(OpenError(), HasSubstr("cut before"));
  capture_.bytes().clear();
  EXPECT_THAT(OpenError(), HasSubstr("empty"));
  EXPECT_THAT(MessageOf(CaptureReader::Open("/").status()), HasSubstr("folder"));
}

}  // namespace
}  // namespace rocprofd::capture
