// The architectures that the virtual GPU lacks.

#include "daemon/sources/thread_trace/settings.h"

#include <gmock/gmock.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

using testing::HasSubstr;

v1::Gpu MakeGpu(const std::string& name, uint64_t version, uint64_t engines, uint64_t arrays,
                uint64_t cus_per_array) {
  v1::Gpu gpu;
  gpu.set_architecture(name);
  gpu.mutable_properties()->insert({{"gfx_target_version", version},
                                    {"array_count", engines * arrays},
                                    {"simd_arrays_per_engine", arrays},
                                    {"cu_per_simd_array", cus_per_array}});
  return gpu;
}

class SettingsTest : public testing::Test {
 protected:
  absl::StatusOr<abi::LeaseOffer> Offer(const v1::Gpu& gpu,
                                        abi::PacketSource source = abi::PacketSource::kAqlprofile) {
    v1::SessionConfig config;
    *config.mutable_trace()->mutable_thread_trace() = wanted;
    RETURN_IF_ERROR(NormalizeThreadTrace(config));
    return MakeOffer(config.trace(), gpu, source);
  }
  std::string Error(const v1::Gpu& gpu) { return MessageOf(Offer(gpu).status()); }

  const v1::Gpu mi210 = MakeGpu("gfx90a", 90010, 8, 1, 14);
  const v1::Gpu mi350 = MakeGpu("gfx950", 90500, 32, 1, 9);
  const v1::Gpu navi31 = MakeGpu("gfx1100", 110000, 6, 2, 8);
  v1::ThreadTrace wanted;
};

TEST_F(SettingsTest, SplitsTheBufferAsAqlprofileDoes) {
  wanted.set_shader_engine_mask(0xff);
  wanted.set_buffer_bytes(100 * kGB);
  EXPECT_EQ(Offer(mi210)->settings.bytes_per_engine, (100 * kGB - 56 * 4096) / 8);
  wanted.set_buffer_bytes(kMB);
  EXPECT_THAT(Error(mi210), HasSubstr("for 8 shader engines must be 1.22 MB to 128 GB"));
}

TEST_F(SettingsTest, OnlyGpusWithBuiltinPacketsFallBackOnThem) {
  EXPECT_EQ(Offer(mi210, abi::PacketSource::kAuto)->source, abi::PacketSource::kAuto);
  EXPECT_EQ(Offer(navi31, abi::PacketSource::kAuto)->source, abi::PacketSource::kAqlprofile);
}

TEST_F(SettingsTest, RdnaHasItsOwnRanges) {
  EXPECT_EQ(Offer(navi31)->settings.simd_select, 0);
  EXPECT_THAT(MessageOf(Offer(navi31, abi::PacketSource::kBuiltin).status()),
              HasSubstr("--att-packets aqlprofile"));
  wanted.add_counters()->set_id(4);
  wanted.set_counter_period(1);
  EXPECT_THAT(Error(navi31), HasSubstr("only gfx9 has counters"));
  wanted.set_buffer_bytes(kGB);
  EXPECT_THAT(Error(navi31), HasSubstr("1.00 MB to 512 MB"));
  wanted.set_simd_select(0xf);
  EXPECT_THAT(Error(navi31), HasSubstr("an index from 0 to 3"));
  wanted.set_target_cu(4);
  EXPECT_THAT(Error(navi31), HasSubstr("the target WGP must be 0 to 3"));
}

TEST_F(SettingsTest, ACountersIdDependsOnTheArchitecture) {
  wanted.add_counters()->set_name("sq_insts_lds");
  wanted.set_counter_period(1);
  EXPECT_EQ(Offer(mi210)->settings.counters[0].id, 60);
  EXPECT_EQ(Offer(MakeGpu("gfx942", 90402, 32, 1, 10))->settings.counters[0].id, 65);
  EXPECT_EQ(Offer(mi350)->settings.counters[0].id, 67);
  EXPECT_THAT(Error(MakeGpu("gfx908", 90008, 8, 1, 15)), HasSubstr("as its SQ event id"));
  wanted.mutable_counters(0)->set_id(67);
  wanted.set_shader_engine_mask(0xffffffff);
  EXPECT_TRUE(Offer(mi350, abi::PacketSource::kBuiltin).ok());
}

}  // namespace
}  // namespace rocprofd::daemon
