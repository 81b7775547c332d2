#pragma once

#include "base/result.h"
#include "profile/roof.h"

// Roofs are kept in the user's cache directory, by machine and number of threads.
namespace opline {

// Empty if there is none, or if it is over a week old.
std::optional<Roof> CachedRoof(int threads);
// Measures it anew, and keeps it unless other work disturbed that.
Result<Roof> RenewRoof(int threads);

}  // namespace opline
