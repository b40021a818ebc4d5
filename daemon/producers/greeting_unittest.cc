#include <gtest/gtest.h>
#include <sys/resource.h>

#include "daemon/options.h"
#include "daemon/producers/producers.h"
#include "daemon/producers/test_agent.h"
#include "daemon/sessions/selector.h"

namespace rocprofd::daemon {
namespace {

class GreetingTest : public testing::Test {
 protected:
  static constexpr pid_t kPid = 4242;

  GreetingTest() {
    producers_.set_on_missed(
        [this](pid_t pid, const Tenant& owner) { missed_.emplace_back(pid, owner); });
  }

  void SayHello(std::vector<std::string> command) {
    producers_.Accept(agent_->Connect(),
                      {.id = {kPid}, .tenant = pod_, .command = std::move(command)});
    const abi::Hello hello{.protocol_version = abi::kProtocolVersion};
    agent_->Send({reinterpret_cast<const char*>(&hello), sizeof hello});
  }

  // Lets the loop take the one event that is waiting.
  void Turn() {
    loop_.Run([this, first = true](uint64_t now_ns) mutable {
      if (!std::exchange(first, false)) loop_.Quit();
      return now_ns;
    });
  }

  const Tenant pod_{.container = "pod/1"};
  const Options options_;
  std::optional<TestAgent> agent_{std::in_place};
  EventLoop loop_;
  Ledger ledger_{options_.quotas};
  Producers producers_{loop_, ledger_, abi::kMinBudgetBytes};
  std::vector<std::pair<pid_t, Tenant>> missed_;
};

TEST_F(GreetingTest, ALivingProcessIsNotMissed) {
  SayHello({"train"});
  Turn();
  EXPECT_EQ(producers_.all().size(), 1);
  EXPECT_TRUE(missed_.empty());
}

TEST_F(GreetingTest, AProcessThatEndsBeforeTheWelcomeIsMissed) {
  SayHello({"train"});
  agent_.reset();
  Turn();
  EXPECT_EQ(missed_, std::vector({std::pair(kPid, pod_)}));
}

TEST_F(GreetingTest, AnAgentPastItsTenantsLimitIsMissed) {
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  for (pid_t other = 1; other <= 1024; ++other) {
    producers_.Accept(TestAgent().Connect(), {.id = {other}, .tenant = pod_});
  }
  EXPECT_TRUE(missed_.empty());
  SayHello({"train"});
  EXPECT_EQ(missed_, std::vector({std::pair(kPid, pod_)}));
}

TEST_F(GreetingTest, AnUnreadableCommandLineMattersOnlyToASelectorOfNames) {
  SayHello({});
  Turn();
  EXPECT_TRUE(missed_.empty());
  v1::Selector chosen;
  auto cannot_judge = [&] {
    return Selector::Resolve(chosen, {.tenant = pod_}, {}, producers_)
        ->CannotJudge(producers_.all().front().identity());
  };
  EXPECT_FALSE(cannot_judge());
  chosen.set_name_regex("train");
  EXPECT_TRUE(cannot_judge());
}

}  // namespace
}  // namespace rocprofd::daemon
