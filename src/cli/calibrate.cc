#include "cli/comparison_view.h"
#include "cli/verbs.h"
#include "machine/cache.h"
#include "machine/measure.h"

namespace opline::cli {

int Calibrate(const CalibrateArguments& arguments) {
  const Result<Roof> roof = RenewRoof(arguments.threads.value_or(AllowedProcessors().size()));
  const Status status = roof ? PrintComparison(*roof, arguments.view) : roof.error();
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
