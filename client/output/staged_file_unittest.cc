#include "client/output/staged_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>
#include <latch>
#include <map>
#include <set>
#include <thread>

#include "base/files.h"
#include "client/output/staged_folder.h"

namespace rocprofd::output {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Files = std::map<std::string, std::string>;

constexpr FileKind kNote{"a note", ".note", [](int fd) { return BeginningOf(fd, 4) == "note"; },
                         [](int fd) { return BeginningOf(fd, 5).size() > 4; }};

void Put(const Path& path, const std::string& text) { std::ofstream(path) << text; }

// Each test works in a folder of its own.
class StagedFileTest : public testing::Test {
 protected:
  StagedFileTest() {
    fs::create_directories(root_ / "out");
    fs::current_path(root_);
  }
  ~StagedFileTest() override { fs::remove_all(root_); }

  static std::unique_ptr<StagedFile> Open(const std::string& name) {
    return StagedFile::Open(name, kNote).value();
  }
  static void Draft(StagedFile& file, const std::string& text) {
    ASSERT_EQ(file.Begin(), absl::OkStatus());
    ASSERT_EQ(WriteAll(file.fd(), text), absl::OkStatus());
  }
  // Returns why it took another name.
  static std::string Save(StagedFile& file, const std::string& text,
                          Contents contents = Contents::kWhole) {
    Draft(file, text);
    EXPECT_EQ(file.Publish(contents), absl::OkStatus());
    EXPECT_EQ(ReadFile(file.name()).value_or(""), text);
    return file.why_renamed();
  }
  Files AllFiles() const {
    Files files;
    for (const auto& entry : fs::recursive_directory_iterator(root_)) {
      if (entry.is_regular_file() && !entry.is_symlink())
        files[entry.path().lexically_relative(root_)] = ReadFile(entry.path()).value();
    }
    return files;
  }

  const Path root_ = Path(testing::TempDir()) / DraftName();
};

TEST_F(StagedFileTest, TheNameHasTheOldFileUntilTheNewOneIsWhole) {
  Put("t.note", "note 1");
  fs::create_hard_link("t.note", "baseline");
  fs::permissions("t.note", fs::perms(0640));
  const auto file = Open("t.note");
  Draft(*file, "note 2");
  EXPECT_EQ(ReadFile("t.note").value(), "note 1");
  EXPECT_EQ(fs::status(file->draft_path()).permissions() & fs::perms::others_all, fs::perms::none);
  EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
  EXPECT_EQ(AllFiles(), (Files{{"t.note", "note 2"}, {"baseline", "note 1"}}));
  EXPECT_EQ(fs::status("t.note").permissions(), fs::perms(0640));
}

TEST_F(StagedFileTest, AnUnpublishedDraftLeavesNothing) {
  Draft(*Open("t.note"), "note 1");
  EXPECT_EQ(AllFiles(), Files());
}

TEST_F(StagedFileTest, AFileOfAnotherKindStays) {
  Put("train.py", "print(1)");
  Put("train.py.1.note", "note 1");
  EXPECT_EQ(Save(*Open("train.py"), "note 2"), "train.py is not a note");
  EXPECT_EQ(AllFiles(), (Files{{"train.py", "print(1)"},
                               {"train.py.1.note", "note 1"},
                               {"train.py.2.note", "note 2"}}));
}

TEST_F(StagedFileTest, OnlyAWholeFileReplacesOneWithRecords) {
  Put("t.note", "note 1");
  EXPECT_THAT(Save(*Open("t.note"), "note", Contents::kEmpty), HasSubstr("an empty one"));
  EXPECT_THAT(Save(*Open("t.note"), "note 2", Contents::kCutOff), HasSubstr("an unfinished one"));
  EXPECT_EQ(Save(*Open("t.1.note"), "note", Contents::kEmpty), "");
  Put("by-mktemp", "");
  EXPECT_EQ(Save(*Open("by-mktemp"), "note", Contents::kEmpty), "");
  EXPECT_EQ(ReadFile("t.note").value(), "note 1");
}

TEST_F(StagedFileTest, AWriteProtectedFileStays) {
  Put("t.note", "note 1");
  fs::permissions("t.note", fs::perms(0444));
  EXPECT_EQ(Save(*Open("t.note"), "note 2"), "t.note is write-protected");
}

TEST_F(StagedFileTest, AFileThatWasWrittenMeanwhileStays) {
  Put("old.note", "note 1");
  for (const char* name : {"new.note", "old.note"}) {
    const auto file = Open(name);
    Put(name, "note of another");
    EXPECT_THAT(Save(*file, "note 2"), HasSubstr("somebody else"));
    EXPECT_EQ(ReadFile(name).value(), "note of another");
  }
}

TEST_F(StagedFileTest, WritersWithOneNameAllKeepTheirFiles) {
  constexpr int kWriters = 8;
  Put("t.note", "note of the last run");
  std::latch all_have_drafts(kWriters);
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int i = 0; i < kWriters; ++i) {
    writers.emplace_back([&, i] {
      const auto file = Open("t.note");
      const std::string text = "note " + std::to_string(i);
      Draft(*file, text);
      all_have_drafts.arrive_and_wait();
      EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
    });
  }
  writers.clear();
  std::set<std::string> texts;
  for (const auto& [name, text] : AllFiles()) texts.insert(text);
  EXPECT_EQ(texts.size(), kWriters);
  EXPECT_FALSE(texts.contains("note of the last run"));
}

TEST_F(StagedFileTest, ALaterDraftReplacesItsOwnEarlierFile) {
  Put("t.note", "something else");
  const auto file = Open("t.note");
  Save(*file, "note 1");
  Save(*file, "note 2");
  EXPECT_EQ(AllFiles(), (Files{{"t.note", "something else"}, {"t.1.note", "note 2"}}));
}

TEST_F(StagedFileTest, ALinkStaysAndLeadsToTheFile) {
  fs::create_symlink("out/second", "first");
  fs::create_symlink("t.note", "out/second");
  for (const char* text : {"note where there was none", "note 2"}) {
    EXPECT_EQ(Save(*Open("first"), text), "");
    EXPECT_EQ(AllFiles(), (Files{{"out/t.note", text}}));
  }
}

TEST_F(StagedFileTest, AFolderThatWentAwayIsMadeAgain) {
  for (const bool has_draft : {false, true}) {
    for (const bool is_renamed : {false, true}) {
      const auto file = Open("out/t.note");
      if (has_draft) Draft(*file, "note 1");
      if (is_renamed) fs::rename("out", "old");
      fs::remove_all("out");
      if (!has_draft) Draft(*file, "note 1");
      EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
      EXPECT_EQ(AllFiles(), (Files{{"out/t.note", "note 1"}}));
      fs::remove("out/t.note");
    }
  }
}

TEST_F(StagedFileTest, AWorkingDirectoryThatWasRemovedIsMadeAgain) {
  fs::current_path("out");
  const auto file = Open("t.note");
  fs::remove(root_ / "out");
  Draft(*file, "note 1");
  EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
  EXPECT_EQ(AllFiles(), (Files{{"out/t.note", "note 1"}}));
}

TEST_F(StagedFileTest, TheWorkingDirectoryIsTheLastResort) {
  const auto file = Open("out/t.note");
  fs::remove("out");
  Put("out", "a file");
  Put("t.note", "note 1");
  EXPECT_THAT(Save(*file, "note 2"), HasSubstr("out/t.note cannot be created"));
  EXPECT_EQ(AllFiles(), (Files{{"out", "a file"}, {"t.note", "note 1"}, {"t.1.note", "note 2"}}));
}

TEST_F(StagedFileTest, AGrowingFileThatWasRemovedIsWrittenAgain) {
  const auto file = Open("t.note");
  Save(*file, "note 1");
  fs::remove("t.note");
  EXPECT_TRUE(WriteAll(file->fd(), " and 2").ok());
  EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
  EXPECT_EQ(AllFiles(), (Files{{"t.note", "note 1 and 2"}}));
}

TEST_F(StagedFileTest, ADescriptorKeepsItsPlace) {
  Put("log", "earlier, ");
  const UniqueFd appending = OpenFile("log", O_WRONLY | O_APPEND).value();
  const auto file = Open("/dev/fd/" + std::to_string(appending.get()));
  Draft(*file, "note 1");
  EXPECT_TRUE(file->Publish(Contents::kWhole).ok());
  EXPECT_EQ(AllFiles(), (Files{{"log", "earlier, note 1"}}));
}

TEST_F(StagedFileTest, ABadNameIsRefusedAtOnce) {
  fs::create_symlink("loop", "loop");
  for (const char* name : {"", "out", "out/", "new/", "absent/t.note", "loop", "/dev/fd/999"})
    EXPECT_FALSE(StagedFile::Open(name, kNote).ok()) << name;
}

TEST_F(StagedFileTest, AFoldersFilesArePublishedOneByOne) {
  Put("out/a.note", "note 1");
  Put("out/b.note", "something else");
  Put("out/c.note", "note 1");
  Put("out/other", "stays");
  auto folder = StagedFolder::Open("out").value();
  for (const char* name : {"a.note", "b.note", "c.note"})
    Put(folder->draft_path() / name, "note 2");
  Put("out/c.note", "note of another");
  EXPECT_TRUE(folder->Publish(kNote, Contents::kWhole, [](const StagedFile&) {}).ok());
  folder.reset();
  EXPECT_EQ(AllFiles(), (Files{{"out/a.note", "note 2"},
                               {"out/b.note", "something else"},
                               {"out/b.1.note", "note 2"},
                               {"out/c.note", "note of another"},
                               {"out/c.1.note", "note 2"},
                               {"out/other", "stays"}}));
}

TEST_F(StagedFileTest, AnUnpublishedFolderLeavesNothing) {
  Put(StagedFolder::Open("new").value()->draft_path() / "a.note", "note 1");
  EXPECT_FALSE(fs::exists("new"));
}

}  // namespace
}  // namespace rocprofd::output
