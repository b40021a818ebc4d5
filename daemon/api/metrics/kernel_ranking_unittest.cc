#include "daemon/api/metrics/kernel_ranking.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <string>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

std::map<std::string, double> SecondsOf(KernelRanking& ranking, uint64_t now_s) {
  std::map<std::string, double> seconds;
  for (const auto& [label, counters] : ranking.Publish(now_s * kSecond)) {
    seconds[label] = counters.seconds;
  }
  return seconds;
}

TEST(KernelRanking, NamesTheLongestAndSumsTheRest) {
  KernelRanking ranking(2);
  for (const auto& [name, seconds] : {std::pair("a", 1.0), {"b", 8}, {"c", 2}, {"d", 4}}) {
    ranking.Add(name, {1, seconds});
  }
  EXPECT_THAT(SecondsOf(ranking, 1), ElementsAre(Pair("b", 8), Pair("d", 4), Pair("other", 3)));
}

TEST(KernelRanking, FollowsAJobIntoItsNextPhaseAndBack) {
  KernelRanking ranking(1);
  ranking.Add("train", {1, 1000});
  SecondsOf(ranking, 1);
  SecondsOf(ranking, 3600);
  ranking.Add("eval", {1, 1});
  EXPECT_THAT(SecondsOf(ranking, 3601), ElementsAre(Pair("eval", 0), Pair("other", 1)));
  ranking.Add("train", {1, 5});
  EXPECT_THAT(SecondsOf(ranking, 3602), ElementsAre(Pair("other", 6), Pair("train", 1000)));
}

TEST(KernelRanking, ANarrowLeadChangesNothing) {
  KernelRanking ranking(1);
  ranking.Add("a", {1, 10});
  SecondsOf(ranking, 1);
  ranking.Add("b", {1, 11});
  EXPECT_THAT(SecondsOf(ranking, 2), ElementsAre(Pair("a", 10), Pair("other", 11)));
}

TEST(KernelRanking, AKernelNamedOtherIsOneOfTheOthers) {
  KernelRanking ranking(1);
  ranking.Add("other", {1, 9});
  ranking.Add("a", {1, 1});
  EXPECT_THAT(SecondsOf(ranking, 1), ElementsAre(Pair("a", 1), Pair("other", 9)));
}

TEST(KernelRanking, FindsOneLongKernelAmongManyShortOnes) {
  KernelRanking ranking(1);
  for (int i = 0; i < 5000; ++i) ranking.Add(std::to_string(i), {1, i == 2500 ? 7.0 : 1.0});
  EXPECT_THAT(SecondsOf(ranking, 1), ElementsAre(Pair("2500", 7), Pair("other", 4999)));
}

TEST(KernelRanking, NoCounterFallsAndAllTimeIsCountedOnce) {
  for (const size_t places : {0, 1, 5}) {
    KernelRanking ranking(places);
    std::mt19937 random(places);
    std::map<std::string, double> last;
    double added = 0;
    for (uint64_t scrape = 1; scrape <= 100; ++scrape) {
      for (int i = 0; i < 20; ++i) {
        const double seconds = random() % 100;
        ranking.Add(std::to_string(random() % 60), {1, seconds});
        added += seconds;
      }
      const std::map<std::string, double> now = SecondsOf(ranking, 60 * scrape);
      ASSERT_LE(now.size(), places + 1);
      for (const auto& [label, seconds] : now) {
        ASSERT_GE(seconds, std::exchange(last[label], seconds)) << label;
      }
    }
    double published = 0;
    for (const auto& [label, seconds] : last) published += seconds;
    EXPECT_EQ(published, added);
  }
}

TEST(KernelLabel, IsPrintableAndBoundedAndTellsLongNamesApart) {
  EXPECT_EQ(KernelLabel("void f<int>(\"a\")"), "void f<int>(\"a\")");
  for (const std::string piece : {"x", "\n", "\xff", "€", "😀"}) {
    std::string name;
    for (int i = 0; i < 300; ++i) name += piece;
    const std::string label = KernelLabel(name + "1");
    EXPECT_LE(label.size(), kMaxKernelLabelBytes);
    EXPECT_EQ(label, Printable(label));
    EXPECT_NE(label, KernelLabel(name + "2"));
  }
}

}  // namespace
}  // namespace rocprofd::daemon
