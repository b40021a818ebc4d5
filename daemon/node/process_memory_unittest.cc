#include "daemon/node/process_memory.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/files.h"

namespace rocprofd::daemon {
namespace {

TEST(ReadProcessMemory, AReadThatHangsCostsOnlyThatTenant) {
  const std::string pipe = testing::TempDir() + "hung-" + std::to_string(getpid());
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Tenant hung{1}, other{2};
  EXPECT_EQ(ReadProcessMemory(pipe, hung, 100, kMillisecond), "");
  EXPECT_EQ(ReadProcessMemory("/proc/self/cmdline", hung, kKB), "");
  EXPECT_THAT(ReadProcessMemory("/proc/self/cmdline", other, kKB, kDay),
              testing::HasSubstr("unittests"));
  EXPECT_TRUE(OpenFile(pipe, O_WRONLY).ok());  // Lets the reader go.
  unlink(pipe.c_str());
}

}  // namespace
}  // namespace rocprofd::daemon
