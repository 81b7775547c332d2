#pragma once

#include <string>

#include "analysis/diff/diff.h"
#include "analysis/diff/sweep.h"
#include "analysis/diff/tuning.h"
#include "profile/roof.h"

// `top` limits the rows; 0 gives them all.
namespace opline {

std::string JsonOf(const Diff& diff, std::size_t top);
std::string JsonOf(const Sweep& sweep, std::size_t top);
std::string JsonOf(const Tuning& tuning, std::size_t top);
std::string JsonOf(const Roof& roof, std::size_t top);

}  // namespace opline
