#include "driver/roof_for_run.h"

#include <algorithm>

#include "analysis/report.h"
#include "machine/cache.h"

namespace opline {
namespace {

// Only by arithmetic, as data may well lie in a nearer cache than the model of memory assumes.
bool BeatsItsRoof(const Row& row) {
  constexpr double kLeastTimeNs = 10'000, kClearly = 0.95;
  const double time = row.typical_ns.value_or(0);
  return time > kLeastTimeNs && time < kClearly * row.cost.least_compute_ns.value_or(0);
}

bool IsBeaten(const Roof& roof, ByteStream& recording, const DriverContext& context) {
  Result<Profile> profile = context.read_recording(recording);
  if (!profile) return false;
  profile->properties.merge(roof.ToProperties());
  const Result<std::vector<Report>> reports = BuildReports(*profile, {.for_people = true});
  return reports && std::ranges::any_of(*reports, [](const Report& report) {
           return std::ranges::any_of(report.rows, BeatsItsRoof);
         });
}

}  // namespace

Result<Roof> RoofForRun(int threads, ByteStream& recording, const DriverContext& context) {
  const std::optional<Roof> cached = CachedRoof(threads);
  if (cached && !IsBeaten(*cached, recording, context)) return *cached;
  OPLINE_LET(roof, RenewRoof(threads));
  // Some kernels, such as Winograd's, do less arithmetic than is counted and beat a sound roof.
  return cached && cached->float32_flops > roof.float32_flops ? *cached : roof;
}

}  // namespace opline
