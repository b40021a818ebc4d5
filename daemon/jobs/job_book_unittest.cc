#include "daemon/jobs/job_book.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kGpu = 4100;
constexpr uint64_t kHour = 3600 * kSecond;
constexpr uint64_t kBootUnixNs = 1000 * kDay;

class JobBookTest : public testing::Test {
 protected:
  JobBookTest() { Restart(); }
  ~JobBookTest() override { std::filesystem::remove_all(directory_); }

  void Restart() {
    book_.emplace(directory_, 7 * kDay, JobStore::Limits{.of_group = 4, .of_node = 6});
    book_->Open(Now());
  }

  v1::ClockPair Now() const {
    v1::ClockPair now;
    now.set_boottime_ns(now_ns_);
    now.set_unix_ns(kBootUnixNs + now_ns_);
    return now;
  }

  // It has a queue, and a pid that no process can have.
  ProcessSample Start(uid_t uid, const std::string& job, bool is_traced = true) {
    ProcessSample process;
    process.key = ++processes_;
    auto identity = std::make_shared<ProcessIdentity>();
    identity->id = {static_cast<pid_t>(5'000'000 + process.key), 1};
    identity->tenant.uid = uid;
    identity->placement.job = job;
    process.identity = identity;
    process.met_ns = now_ns_;
    process.is_traced = is_traced;
    v1::GpuHolding& holding = process.holdings.emplace().emplace_back();
    holding.set_gpu_id(kGpu);
    holding.set_has_queue(true);
    return process;
  }

  void Pass(uint64_t ns, std::vector<ProcessSample> processes, std::optional<uint32_t> load = 0) {
    now_ns_ += ns;
    NodeSample sample{.time = Now(), .processes = std::move(processes)};
    v1::GpuUsage& usage = sample.gpus[kGpu].usage;
    if (load) usage.set_busy_percent(*load);
    usage.set_power_watts(100);
    book_->Add(sample);
  }

  void RunToEnd(uid_t uid, const std::string& job, uint64_t ns) {
    ProcessSample process = Start(uid, job);
    process.holdings.reset();
    process.queue_gpu_ids = {kGpu};
    process.ending.emplace().set_time_ns(now_ns_ + ns);
    process.ending->set_exit_status(0);
    Pass(ns, {process});
  }

  std::map<std::string, v1::JobSummary> List(uint64_t last_ns = 0, uid_t viewer = 0) const {
    const v1::ListJobsResponse listed = book_->List({.uid = viewer}, {}, last_ns, Now().unix_ns());
    std::map<std::string, v1::JobSummary> by_job;
    for (const v1::JobSummary& job : listed.jobs()) by_job[job.job()] = job;
    return by_job;
  }

  const std::string directory_ = testing::TempDir() + "jobs-" + std::to_string(getpid());
  std::optional<JobBook> book_;
  uint64_t now_ns_ = kSecond;
  uint64_t processes_ = 0;
};

TEST_F(JobBookTest, TheLastHoursOfALongJobCountAlone) {
  ProcessSample process = Start(7, "1");
  for (int step = 0; step < 5 * 24 * 4; ++step) {
    if (step >= 4 * 24 * 4) process.work[kGpu].busy_ns += kHour / 4;
    Pass(kHour / 4, {process});
  }
  EXPECT_EQ(List()["1"].idle_ns(), 96 * kHour);
  EXPECT_EQ(List()["1"].busy_ns(), 24 * kHour);
  EXPECT_NEAR(List()["1"].energy_joules(), 100 * 120 * 3600, 1);
  EXPECT_EQ(List(12 * kHour)["1"].idle_ns(), 0U);
  EXPECT_NEAR(List(12 * kHour)["1"].held_ns(), 12 * kHour, kSecond);
  EXPECT_NEAR(List(48 * kHour)["1"].idle_ns(), 24 * kHour, kSecond);
}

TEST_F(JobBookTest, TheDriversLoadGoesToWhoeverIsNotTraced) {
  ProcessSample traced = Start(7, "1"), untraced = Start(8, "2", false),
                hoarder = Start(9, "3", false);
  traced.work[kGpu].busy_ns = 3 * kSecond;
  hoarder.holdings->front().set_has_queue(false);
  Pass(10 * kSecond, {traced, untraced, hoarder}, 80);
  auto jobs = List();
  EXPECT_EQ(jobs["1"].busy_ns(), 3 * kSecond);
  EXPECT_EQ(jobs["2"].busy_ns(), 5 * kSecond);
  EXPECT_EQ(jobs["3"].idle_ns(), 10 * kSecond);
  EXPECT_TRUE(jobs["2"].busy_is_sampled() && !jobs["1"].busy_is_sampled());
  EXPECT_NEAR(jobs["1"].energy_joules() + jobs["2"].energy_joules() + jobs["3"].energy_joules(),
              1000, 1e-6);
  EXPECT_EQ(List(0, /*viewer=*/8).size(), 1U);
}

TEST_F(JobBookTest, TimeThatNothingTellsOfIsNotIdle) {
  Pass(10 * kSecond, {Start(7, "1", false)}, std::nullopt);
  EXPECT_EQ(List()["1"].held_ns(), 10 * kSecond);
  EXPECT_EQ(List()["1"].idle_ns() + List()["1"].busy_ns(), 0U);
}

TEST_F(JobBookTest, ALongKernelCountsWhileItRunsAndOnlyOnce) {
  ProcessSample process = Start(7, "1");
  process.work[kGpu].in_flight_ns = 5 * kSecond;
  Pass(5 * kSecond, {process}, 100);
  EXPECT_EQ(List()["1"].busy_ns(), 5 * kSecond);
  process.work[kGpu] = {.busy_ns = 6 * kSecond};
  Pass(5 * kSecond, {process});
  // This one waits behind a barrier.
  process.work[kGpu].in_flight_ns = 5 * kSecond;
  Pass(5 * kSecond, {process});
  EXPECT_EQ(List()["1"].busy_ns(), 6 * kSecond);
}

TEST_F(JobBookTest, AFloodCostsOnlyItsOwnersSummariesAndNoTime) {
  RunToEnd(8, "1", kSecond);
  RunToEnd(7, "2", kHour);
  for (int job = 100; job < 200; ++job) RunToEnd(7, std::to_string(job), kSecond);
  Restart();
  const auto jobs = List();
  EXPECT_EQ(jobs.size(), 6U);
  EXPECT_TRUE(jobs.contains("1") && jobs.contains("2") && jobs.contains("199"));
  EXPECT_EQ(jobs.at("").kind(), v1::JobSummary::KIND_OTHERS);
  EXPECT_EQ(jobs.at("").idle_ns(), 97 * kSecond);
  EXPECT_EQ(jobs.at("").succeeded(), 97U);
  EXPECT_EQ(List(0, /*viewer=*/8).size(), 1U);

  Pass(8 * kDay, {});
  EXPECT_TRUE(List().empty());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory_), {}), 1);
}

TEST_F(JobBookTest, ACauseThatComesLateStillCounts) {
  ProcessSample process = Start(7, "1");
  Pass(kSecond, {process});
  process.ending.emplace().set_time_ns(now_ns_);
  process.awaits_cause = true;
  Pass(kSecond, {process});
  EXPECT_EQ(List()["1"].running() + List()["1"].failed(), 0U);
  process.awaits_cause = false;
  process.death.emplace().set_out_of_memory(true);
  Pass(kSecond, {process});
  EXPECT_TRUE(List()["1"].first_failure().death().out_of_memory());
  EXPECT_EQ(List()["1"].held_ns(), kSecond);
}

}  // namespace
}  // namespace rocprofd::daemon
