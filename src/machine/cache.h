#pragma once

#include "base/result.h"
#include "profile/roof.h"

// Roofs are kept in the user's cache directory, by machine and number of threads.
namespace opline {

// Measures it if there is none, or if it is over a week old.
Result<Roof> CachedRoof(int threads);
// Measures it anew, and keeps it if that is possible.
Result<Roof> RenewRoof(int threads);

}  // namespace opline
