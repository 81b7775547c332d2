#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/sweep.h"
#include "analysis/diff/tuning.h"
#include "exporters/page.h"
#include "profile/roof.h"

// `top` limits the rows; 0 shows them all.
namespace opline {

// "failed: B is slower than A by more than 5%". The diff must have a gate.
std::string GateText(const Diff& diff);

Page PageOf(const Diff& diff, std::size_t top);
Page PageOf(const Sweep& sweep, std::size_t top);
Page PageOf(const Tuning& tuning, std::size_t top);
Page PageOf(const Roof& roof, std::size_t top);

}  // namespace opline
