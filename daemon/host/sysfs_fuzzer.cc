// An input is a process's cgroup file, a GPU's name as a user typed it, the names of the kubelet's
// logs, a GPU's table of metrics, and the files of a sysfs with one GPU.

#include <fcntl.h>

#include <filesystem>

#include "base/files.h"
#include "base/fuzzing.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/metrics_table.h"
#include "daemon/host/pod_names.h"
#include "daemon/host/topology.h"

namespace rocprofd::fuzzing {
namespace {

enum Part { kCgroups, kGpuName, kPodLog, kContainerLog, kMetricsTable, kFirstFile };

constexpr const char* kFiles[] = {"class/kfd/kfd/topology/nodes/1/gpu_id",
                                  "class/kfd/kfd/topology/nodes/1/properties",
                                  "class/kfd/kfd/topology/nodes/1/mem_banks/0/properties",
                                  "bus/pci/devices/0000:75:00.0/product_name"};

void Put(const std::filesystem::path& path, std::string_view text) {
  std::filesystem::create_directories(path.parent_path());
  if (const auto file = OpenFile(path, O_WRONLY | O_CREAT); file.ok()) {
    Check(WriteAll(file->get(), text));
  }
}

void PutLog(const std::string& folder, std::string_view name) {
  if (name.find('/') != name.npos) return;
  Put(ScratchDirectory() + "/" + folder + "/" + std::string(name), "");
}

// A message whose text is not UTF-8 can be sent, but not received.
template <typename Message>
void CheckThatClientsCanRead(const Message& message) {
  Check(Message().ParseFromString(message.SerializeAsString()));
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string container(64, 'c'), pod = "0123abcd-0000-1111-2222-0123456789ab";
  const std::string properties =
      "simd_count 416\nsimd_per_cu 4\ngfx_target_version 90010\ndomain 0\nlocation_id 29952\n"
      "unique_id 171\n";
  // Revision 1.9, with one field: the energy.
  const std::string metrics("\x18\0\1\x09\1\0\0\0\1\x1c\x60\0\0\0\0\0\0\0\1\0\0\0\0\0", 24);
  auto seed = [&](const std::string& cgroups) {
    return Joined({cgroups, "75:00.0", "ml_train_" + pod, "train_ml_main-" + container + ".log",
                   metrics, "4100\n", properties, "size_in_bytes 68702699520\n",
                   "AMD Instinct MI210\n"});
  };
  return {seed("0::/kubepods/burstable/pod" + pod + "/" + container + "\n"),
          seed("4:cpu:/slurm/uid_1000/job_42/step_0\n0::/system.slice/docker-" + container +
               ".scope\n")};
}

void Run(std::string_view input) {
  std::vector<std::string_view> parts = Parts(input);
  parts.resize(kFirstFile + std::size(kFiles));

  daemon::ProcessIdentity process{.placement = daemon::ParseCgroups(parts[kCgroups])};
  PutLog("pods", parts[kPodLog]);
  PutLog("containers", parts[kContainerLog]);
  daemon::PodNames(ScratchDirectory()).FillIn(process.placement);
  CheckThatClientsCanRead(daemon::Describe(process, 0));
  daemon::MetricsTable::Parse(parts[kMetricsTable]);

  for (size_t i = 0; i < std::size(kFiles); ++i) {
    Put(ScratchDirectory() + "/" + kFiles[i], parts[kFirstFile + i]);
  }
  const v1::Node node = daemon::ReadNode(ScratchDirectory());
  CheckThatClientsCanRead(node);
  daemon::FindGpu(node, parts[kGpuName]).IgnoreError();
  for (const v1::Gpu& gpu : node.gpus()) Check(daemon::FindGpu(node, gpu.pci_address()).status());
}

}  // namespace rocprofd::fuzzing
