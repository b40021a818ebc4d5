#include "daemon/host/process_memory.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/random_id.h"

namespace rocprofd::daemon {
namespace {

TEST(ReadProcessMemory, ReadsThatHangCostOnlyThatFileAndAtLastThatTenant) {
  const Tenant hung{1}, other{2};
  auto reads_own_command = [](const Tenant& tenant) {
    return !ReadProcessMemory("/proc/self/cmdline", tenant, kKB, kDay).empty();
  };
  std::vector<std::string> pipes;
  while (reads_own_command(hung)) {
    pipes.push_back(testing::TempDir() + "hung-" + RandomId());
    ASSERT_EQ(mkfifo(pipes.back().c_str(), 0600), 0);
    EXPECT_EQ(ReadProcessMemory(pipes.back(), hung, 100, kMillisecond), "");
    EXPECT_EQ(ReadProcessMemory(pipes.back(), hung, 100, kDay), "");
    ASSERT_LE(pipes.size(), 16);
  }
  EXPECT_EQ(pipes.size(), 16);
  EXPECT_TRUE(reads_own_command(other));
  for (const std::string& pipe : pipes) {
    EXPECT_TRUE(OpenFile(pipe, O_WRONLY).ok());  // Lets the reader go.
    unlink(pipe.c_str());
  }
}

}  // namespace
}  // namespace rocprofd::daemon
