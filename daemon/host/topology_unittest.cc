#include "daemon/host/topology.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace rocprofd::daemon {
namespace {

// What the virtual GPU does not have: a partitioned GPU, a hidden one, and more than ten nodes.
class TopologyTest : public testing::Test {
 protected:
  TopologyTest() {
    AddNode(0, 0, "cpu_cores_count 96\n");
    AddNode(2, 4100, Partition(0));
    AddNode(3, 4200, "");
    AddNode(10, 4101, Partition(1));
    Put("bus/pci/devices/0001:75:00.0/product_name", "AMD Instinct MI350X\n");
    node_ = ReadNode(root_);
  }
  ~TopologyTest() override { std::filesystem::remove_all(root_); }

  static std::string Partition(int number) {
    return "simd_count 512\nsimd_per_cu 4\ngfx_target_version 90500\ndomain 1\nunique_id 171\n"
           "location_id " +
           std::to_string(0x7500 + number) + "\n";
  }

  void AddNode(int node, int gpu_id, const std::string& properties) {
    const std::string directory = "class/kfd/kfd/topology/nodes/" + std::to_string(node);
    Put(directory + "/gpu_id", std::to_string(gpu_id) + "\n");
    Put(directory + "/properties", properties);
  }

  void Put(const std::string& path, const std::string& text) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text;
  }

  const std::filesystem::path root_ = testing::TempDir() + "sysfs-" + std::to_string(getpid());
  v1::Node node_;
};

TEST_F(TopologyTest, ListsPartitionsInOrderAndSkipsAHiddenGpu) {
  ASSERT_EQ(node_.gpus_size(), 2);
  EXPECT_EQ(node_.cpus_size(), 1);
  const v1::Gpu& gpu = node_.gpus(1);
  EXPECT_EQ(gpu.node_id(), 10);
  EXPECT_EQ(gpu.name(), "AMD Instinct MI350X");
  EXPECT_EQ(gpu.architecture(), "gfx950");
  EXPECT_EQ(gpu.pci_address(), "0001:75:00.1");
  EXPECT_EQ(gpu.compute_units(), 128);
}

TEST_F(TopologyTest, AUuidThatPartitionsShareIsAmbiguous) {
  EXPECT_EQ(FindGpu(node_, " 4101\r\n").value()->index(), 1);
  EXPECT_EQ(MessageOf(FindGpu(node_, "gpu-00000000000000AB").status()),
            "more than one GPU is named 'gpu-00000000000000AB'; `rocprofctl gpus` lists them");
}

}  // namespace
}  // namespace rocprofd::daemon
