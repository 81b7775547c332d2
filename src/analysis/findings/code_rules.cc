#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/rules.h"
#include "base/amounts.h"
#include "base/strings.h"

namespace opline::findings {
namespace {

// Starting a step is scalar code too, so only a step with much data says anything of its loops.
bool RunsMostly(const Context& context, const Row& row, CodeKind kind) {
  constexpr double kLeastCallNs = 20'000, kLeastBytes = 16 << 10, kMostly = 0.6;
  return row.code && row.code->is_telling() && row.code->ShareOf(kind) >= kMostly && !row.device &&
         context.HostTimeOfCall(row) >= kLeastCallNs && row.cost.bytes >= kLeastBytes;
}

// If its code were so many times as fast, but no faster than the machine allows.
double GainOfSpeedUp(const Suspects& suspects, double factor) {
  double gain = 0;
  for (const Row* row : suspects.rows) {
    const double most = row->typical_ns.value_or(0) * (1 - 1 / factor);
    gain += std::min(most, row->headroom_ns().value_or(most));
  }
  return gain;
}

std::string TypesOf(const Suspects& suspects) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string_view> types;
  for (const Row* row : suspects.rows) {
    if (types.size() < kMostNamed && std::ranges::count(types, row->type) == 0)
      types.push_back(row->type);
  }
  return Join(types, ", ");
}

std::string RewritesOf(const Suspects& suspects) {
  const auto has = [&](std::string_view type) {
    return std::ranges::any_of(suspects.rows, [&](const Row* row) { return row->type == type; });
  };
  return std::string(has("Pow") ? " A square can be x*x." : "") +
         (has("Resize") ? " A resize can be nearest, or a transposed convolution." : "");
}

std::string OtherRuntimes(const Context& context) {
  return context.model.can_be_tuned ? "let 'opline tune' try other runtimes."
                                    : "try another runtime.";
}

int VectorBitsOf(const Context& context) {
  return ParseNumber<int>(PropertyOf(context.profile.properties, "vector_bits")).value_or(0);
}

}  // namespace

std::optional<Finding> ScalarCode(const Context& context) {
  constexpr double kLikelySpeedUp = 3;
  const Suspects scalar =
      context.Where([&](const Row& row) { return RunsMostly(context, row, CodeKind::kScalar); });
  const double gain = GainOfSpeedUp(scalar, kLikelySpeedUp);
  if (scalar.share < 0.1 || gain < 0.05 * context.typical_wall_ns) return std::nullopt;
  return Finding{
      "scalar-code",
      fmt::format("{} ({}) ran scalar code on a processor with {}-bit vectors, taking {}.",
                  Count(scalar.rows.size(), "row"), TypesOf(scalar), VectorBitsOf(context),
                  scalar.TimeText()),
      "The runtime has no vector kernel for these types or settings. Write them with other "
      "operators, or " +
          OtherRuntimes(context) + RewritesOf(scalar),
      gain, scalar.layers()};
}

std::optional<Finding> NarrowVectors(const Context& context) {
  const int bits = VectorBitsOf(context);
  // Wider vectors would not read memory any faster, unless it is far from busy.
  constexpr double kMuchHeadroom = 0.8;
  const Suspects narrow = context.Where([&](const Row& row) {
    return RunsMostly(context, row, CodeKind::kVector128) &&
           (row.cost.bound ? row.cost.bound == Bound::kCompute ||
                                 row.headroom_ns() > kMuchHeadroom * row.typical_ns.value_or(0)
                           : row.cost.intensity() > 4);
  });
  const double gain = GainOfSpeedUp(narrow, 2);
  if (bits <= 128 || narrow.share < 0.1 || gain < 0.05 * context.typical_wall_ns)
    return std::nullopt;
  return Finding{
      "narrow-vectors",
      fmt::format(
          "{} ({}) computed with 128-bit vectors on a processor with {}-bit ones, taking {}.",
          Count(narrow.rows.size(), "row"), TypesOf(narrow), bits, narrow.TimeText()),
      "Use a build of the runtime for this processor (-march=native), or " + OtherRuntimes(context),
      gain, narrow.layers()};
}

std::optional<Finding> Spinning(const Context& context) {
  constexpr double kLeastShare = 0.15;
  const Contention& contention = context.contention;
  // On a processor of its own, a thread that spins takes nothing from the others.
  if (!contention.has_team || contention.waiting_share() < 2 * Contention::kBusyShare)
    return std::nullopt;
  const double sampled =
      context.code && context.code->is_telling() ? context.code->ShareOf(CodeKind::kSpin) : 0;
  const double busy =
      context.PerRun(context.accounting.workers_busy) / context.PerRun(context.accounting.wall);
  const double idle = context.accounting.job_threads > 1 && contention.workers_running > kLeastShare
                          ? 1 - busy / contention.workers_running
                          : 0;
  if (sampled < kLeastShare && idle < 2 * kLeastShare) return std::nullopt;
  return Finding{
      "spinning",
      (sampled >= kLeastShare
           ? fmt::format("{} of the samples in its steps were of threads that spin",
                         PercentText(sampled))
           : fmt::format("Its workers spent {} of their time on a processor without any work",
                         PercentText(idle))) +
          fmt::format(", while its threads waited for a processor for {:.0f}% of the time.",
                      100 * contention.waiting_share()),
      "Where cores are shared, let idle threads sleep (OMP_WAIT_POLICY=passive), or use "
      "fewer."};
}

std::optional<Finding> FloatMatmuls(const Context& context) {
  // Quantizing each input and scaling each result costs some of what the matmul gains.
  constexpr double kKept = 0.7, kLeastWallNs = 1e6, kLeastParameters = 1e6, kLeastSpeedUp = 1.5;
  const std::optional<Roof>& roof = context.roof;
  const double speed_up = roof ? roof->int8_ops.value_or(0) / roof->float32_flops
                               : (VectorBitsOf(context) > 128 ? 2 : 0);
  const Suspects floats = context.Where([&](const Row& row) {
    const double weights = row.cost.parameters.value_or(0);
    // Those that wait for their weights have a finding of their own.
    return row.operator_kind == OperatorKind::kMatMul && Backend{row.backend_class}.is_on_cpu() &&
           weights > 0 && row.cost.weight_bytes > 3 * weights && row.cost.intensity() > 4 &&
           !context.HasStep(row, [](const Step& step) { return step.multiplies_integers; });
  });
  double parameters = 0;
  for (const Row* row : floats.rows) parameters += row->cost.parameters.value_or(0);
  if (speed_up < kLeastSpeedUp || floats.share < 0.3 || context.typical_wall_ns < kLeastWallNs ||
      parameters < kLeastParameters)
    return std::nullopt;
  return Finding{
      "float-matmuls",
      fmt::format(
          "{} multiply by float32 weights, taking {}.{}", Count(floats.rows.size(), "matmul"),
          floats.TimeText(),
          roof ? fmt::format(" This processor multiplies int8 {:.1f} times as fast.", speed_up)
               : ""),
      "Quantize their weights to int8. That changes the outputs, so check the accuracy on your own "
      "data.",
      kKept * floats.ns * (1 - 1 / speed_up), floats.layers()};
}

}  // namespace opline::findings
