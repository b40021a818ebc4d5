#include "daemon/host/placement.h"

#include <gtest/gtest.h>

#include <string>

namespace rocprofd::daemon {
namespace {

std::string Id() { return std::string(60, 'a') + "0123"; }
std::string Uid(char dash) {
  std::string uid = "8dbc5577-d0e2-4706-8787-57d52c03ddf2";
  for (char& letter : uid) letter = letter == '-' ? dash : letter;
  return uid;
}

TEST(ParseCgroups, FindsSlurmJobs) {
  for (const char* text : {
           "9:cpu:/\n7:freezer:/slurm/uid_1000/job_42/step_0\n",
           "7:freezer:/slurm_node1/uid_0/job_42/step_batch/task_0\n",
           "0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_3\n",
           "0::/system.slice/node1_slurmstepd.scope/job_42\n",
           "0::/../slurmstepd.scope/job_42/step_extern/user/task_special\n",
           "0::/hpc.slice/hpc-slurm.slice/slurmstepd.scope/job_42/step_0/user/task_0\n",
       }) {
    EXPECT_EQ(ParseCgroups(text), Placement{.job = "42"}) << text;
  }
}

TEST(ParseCgroups, FindsAJobBySluid) {
  EXPECT_EQ(ParseCgroups("0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0"),
            (Placement{.job = "sEKNKTV3WPV500", .job_sluid = "sEKNKTV3WPV500"}));
  EXPECT_EQ(ParseCgroups("0::/system.slice/slurmstepd.scope/system"), Placement());
}

// Slurm puts its scope beside the cgroup of its pid 1, or inside that in a cgroup namespace.
TEST(ParseCgroups, FindsSlurmInAPod) {
  const std::string pod = "0::/kubepods.slice/kubepods-pod" + Uid('_') + ".slice";
  const std::string job = "/system.slice/slurmstepd.scope/job_42/step_0/user/task_0";
  EXPECT_EQ(ParseCgroups(pod + job), (Placement{.job = "42", .pod_uid = Uid('-')}));
  EXPECT_EQ(ParseCgroups(pod + "/cri-containerd-" + Id() + ".scope" + job),
            (Placement{.job = "42", .container_id = Id(), .pod_uid = Uid('-')}));
}

TEST(ParseCgroups, FindsPods) {
  const std::string joined = "kubepods-burstable-pod" + Uid('_') + ".slice:cri-containerd:" + Id();
  const std::string slice = "kubepods-burstable-pod" + Uid('_') + ".slice/";
  for (const std::string& path : {
           "/kubepods/burstable/pod" + Uid('-') + "/" + Id(),
           "/kubepods/pod" + Uid('-') + "/" + Id() + "/made/by/the/container",
           "/kubepods.slice/kubepods-pod" + Uid('_') + ".slice/crio-" + Id() + ".scope",
           "/kubepods.slice/kubepods-burstable.slice/" + slice + "cri-containerd-" + Id() +
               ".scope",
           "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-" +
               slice + "docker-" + Id() + ".scope",
           "/system.slice/containerd.service/" + joined,
           "/" + joined,
           "/../../" + slice + "cri-containerd-" + Id() + ".scope",
           "/../../../besteffort/pod" + Uid('-') + "/" + Id(),
       }) {
    EXPECT_EQ(ParseCgroups("0::" + path + "\n"),
              (Placement{.container_id = Id(), .pod_uid = Uid('-')}))
        << path;
  }
}

TEST(ParseCgroups, FindsContainers) {
  for (const std::string& path : {
           "/docker/" + Id(),
           "/system.slice/docker-" + Id() + ".scope",
           "/machine.slice/libpod-" + Id() + ".scope/container",
           "/user.slice/user-7.slice/user@7.service/user.slice/libpod-" + Id() + ".scope",
       }) {
    EXPECT_EQ(ParseCgroups("0::" + path), Placement{.container_id = Id()}) << path;
  }
}

TEST(ParseCgroups, BelievesNoNameInADelegatedSubtree) {
  const std::string pod = "/kubepods/pod" + Uid('-'), job = "/slurmstepd.scope/job_42";
  const std::string joined =
      "/containerd.service/kubepods-pod" + Uid('_') + ".slice:cri-containerd:" + Id();
  for (const std::string& forged : {pod, job, "/hpc.slice" + job, joined}) {
    EXPECT_EQ(ParseCgroups("0::/user.slice/user-7.slice/user@7.service" + forged), Placement());
    EXPECT_EQ(ParseCgroups("0::/docker/" + Id() + forged), Placement{.container_id = Id()});
  }
  const std::string own(32, 'b');
  EXPECT_EQ(ParseCgroups("0::/kubepods/pod" + own + "/" + Id() + pod).pod_uid, own);
  EXPECT_EQ(ParseCgroups("0::/slurm/uid_7/job_1/step_0/slurm/uid_7/job_42").job, "1");
}

}  // namespace
}  // namespace rocprofd::daemon
