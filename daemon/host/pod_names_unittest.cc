#include "daemon/host/pod_names.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

namespace rocprofd::daemon {
namespace {

TEST(PodNames, LooksUntilItHasFoundAContainerAndThenRemembers) {
  const std::string logs = testing::TempDir() + "kubelet-" + std::to_string(getpid());
  PodNames names(logs);
  auto path_of = [&](const std::string& container_id) {
    Placement found{.container_id = container_id, .pod_uid = "12ab"};
    names.FillIn(found);
    return found.pod_namespace + "/" + found.pod_name + "/" + found.container_name;
  };
  EXPECT_EQ(path_of("c1"), "//");
  std::filesystem::create_directories(logs + "/pods/ml_train_12ab");
  EXPECT_EQ(path_of("c1"), "ml/train/");
  std::filesystem::create_directories(logs + "/containers/train_ml_main-c1.log");
  EXPECT_EQ(path_of("c1"), "ml/train/main");
  EXPECT_EQ(path_of("c2"), "ml/train/");
  std::filesystem::remove_all(logs);
  EXPECT_EQ(path_of("c1"), "ml/train/main");
}

}  // namespace
}  // namespace rocprofd::daemon
