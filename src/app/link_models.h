#pragma once

#include "app/load.h"

namespace opline {

// Links each model's steps to the layers of its file, which the profile holds or `files` names, and
// then has its runtime resolve it. The options decide which runs' shapes the layers get.
Status LinkModels(Profile& profile, const ModelFiles& files, const LoadOptions& options);

}  // namespace opline
