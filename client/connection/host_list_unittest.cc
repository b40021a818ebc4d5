#include "client/connection/host_list.h"

#include <gmock/gmock.h>

#include "client/connection/target.h"

namespace rocprofd::client {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string ErrorOf(std::string_view list) { return MessageOf(ParseHostList(list).status()); }

TEST(HostList, ExpandsRangesAndKeepsTheirWidth) {
  EXPECT_THAT(*ParseHostList("n[08-10,15],login"),
              ElementsAre("n08", "n09", "n10", "n15", "login"));
  EXPECT_THAT(*ParseHostList("r[1-2]n[9-10]:70"),
              ElementsAre("r1n9:70", "r1n10:70", "r2n9:70", "r2n10:70"));
  EXPECT_THAT(*ParseHostList("[::1]:70,unix:/a b/[1]"), ElementsAre("[::1]:70", "unix:/a b/1"));
}

TEST(HostList, ReadsFilesAsEditorsSaveThem) {
  EXPECT_THAT(*ParseHostList("\xEF\xBB\xBF a\r\n\r\n# b, c\r\nd#1 # e\ra,\n"),
              ElementsAre("a", "d#1"));
}

TEST(HostList, RefusesWhatIsMalformedOrTooLarge) {
  for (const char* list : {"n[1", "n1]", "n[[1]]"})
    EXPECT_THAT(ErrorOf(list), HasSubstr("bracket"));
  for (const char* list : {"n[]", "n[2-1]", "n[a]", "n[1-]", "n[+1]", "n[1-99999999999]"})
    EXPECT_THAT(ErrorOf(list), HasSubstr("bad range"));
  EXPECT_EQ(ParseHostList("n[1-1024]")->size(), kMaxHosts);
  for (const char* list : {"n[1-1025]", "n[0-999999999]", "[1-99][1-99]", "n[1-1024],m"})
    EXPECT_THAT(ErrorOf(list), HasSubstr("at most 1024"));
  EXPECT_THAT(ErrorOf(std::string(kMaxHostBytes + 1, 'n')), HasSubstr("longer"));
  EXPECT_THAT(ErrorOf(std::string("n\0001\0", 4)), HasSubstr("UTF-8"));
}

TEST(Target, HasAllThePartsOfAnSshAddress) {
  const Target target = *ParseTarget("SSH://me@site@[::1]:2222/run/x.sock");
  EXPECT_EQ(target.transport, Target::Transport::kSsh);
  EXPECT_EQ(std::tie(target.user, target.machine, target.port, target.socket),
            std::tuple("me@site", "::1", 2222, "/run/x.sock"));
  EXPECT_EQ(ParseTarget("me@box")->transport, Target::Transport::kSsh);
  EXPECT_EQ(ParseTarget("box:7000")->transport, Target::Transport::kTls);
}

TEST(Target, RefusesOptionsAndShellSyntax) {
  for (const char* host : {"ssh://-V", "ssh://-l@box", "ssh://a;b", "ssh://$(a)", "a b", "ssh://",
                           "unix:", "box:0", "box:65536", "box:", "me@box:22", "http://box"})
    EXPECT_TRUE(absl::IsInvalidArgument(ParseTarget(host).status())) << host;
}

}  // namespace
}  // namespace rocprofd::client
