#include "client/analysis/kernel_family.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "client/analysis/filter.h"
#include "client/analysis/name_parts.h"

namespace rocprofd::analysis {
namespace {

struct Rule {
  Family family;
  std::string_view name;
  const char* pattern;  // For a name in lower case.
};

// The first rule that matches holds, so a fused kernel goes by its most costly part.
constexpr Rule kRules[] = {
    // A "small_gather" is no all-gather.
    {Family::kCollective, "collective",
     "[nr]ccl|msccl|(^|[^m]|[^s]m)all_?(reduce|gather|to_?all|2all)|reduce_?scatter|"
     "cross_device_reduce|quick_?reduce|(roc|nv)shmem|^deep_ep::|^mori::"},
    {Family::kAttention, "attention",
     "attn|attention|fmha|flash_?(fwd|bwd)|(^|[_:])(mha|mla|pa)_|^bwd_(kernel_|preprocess)"},
    {Family::kConvolution, "convolution", "conv([^e]|$)|igemm_|winograd|im(2d|3d)?2col|col2im"},
    {Family::kGemm, "gemm",
     "cijk_|gemm|gemv|matmul|mul_mat|wvsplitk|fused_moe|fmoe|(^|[_:])(add|b)?mm(_|$)"},
    {Family::kFft, "fft", "fft"},
    {Family::kNormalization, "normalization", "(layer|rms|batch|group|instance|^)_?norm"},
    {Family::kQuantization, "quantization", "quant"},
    {Family::kCopy, "copy", "copy|cpy|memset|fillbuffer|fillimage|transpose|concat"},
    {Family::kElementwise, "elementwise",
     "elementwise|triton_poi|multi_tensor_apply|silu|gelu|relu|activat|act_and_mul|rope|rotary|"
     "bcast|unary|binary|dropout|axpy"},
    {Family::kIndexing, "indexing", "gather|scatter|index|[gs]et_rows|embedding|_and_cache"},
    {Family::kReduction, "reduction",
     "reduce|triton_(red|per)|softmax|scan|sort|topk|argmax|lpnorm"},
};

Family Match(const std::string& text) {
  static const auto* const kPatterns = [] {
    auto* patterns = new std::deque<RE2>;
    for (const Rule& rule : kRules) patterns->emplace_back(rule.pattern, RE2::Latin1);
    return patterns;
  }();
  for (size_t i = 0; i < kPatterns->size(); ++i) {
    if (RE2::PartialMatch(text, (*kPatterns)[i])) return kRules[i].family;
  }
  return Family::kOther;
}

constinit std::unique_ptr<RE2> g_added_collectives;

}  // namespace

absl::Status AddCollectiveNames(const std::string& regex) {
  ASSIGN_OR_RETURN(g_added_collectives, CompileRegex(regex));
  return absl::OkStatus();
}

Family FamilyOf(std::string_view kernel) {
  if (g_added_collectives && RE2::PartialMatch(std::string(kernel), *g_added_collectives)) {
    return Family::kCollective;
  }
  const std::string stem = absl::AsciiStrToLower(StemOf(kernel));
  const std::string whole = absl::AsciiStrToLower(WithoutSignature(kernel));
  // Composable Kernel launches everything through one template, and PyTorch its copies and fills.
  const Family family = Match(stem.ends_with("kentry") ? whole : stem);
  const bool only_copies =
      absl::StrContains(whole, "copy_kernel") || absl::StrContains(whole, "fillfunctor");
  return family == Family::kElementwise && only_copies ? Family::kCopy : family;
}

std::string_view NameOf(Family family) {
  const Rule* const rule = std::ranges::find(kRules, family, &Rule::family);
  return rule == std::end(kRules) ? "other" : rule->name;
}

}  // namespace rocprofd::analysis
