#pragma once

#include "app/load.h"

namespace opline {

// Links each model's steps to the layers of its file, which the profile holds or `files` names, and
// then has its runtime resolve it. `warmup` decides which runs' shapes the layers get.
Status LinkModels(Profile& profile, const ModelFiles& files, std::optional<std::size_t> warmup);

}  // namespace opline
