#pragma once

#include <opline/opline.h>

#include "kit/hook/library.h"

namespace opline::onert {

// It must be shown both libonert.so and libonert_core.so.
void AttachToOne(const hook::Library& library);

// For the runner. 0 unless the nnfw_session has loaded a model.
opline_id ModelOfSession(const void* handle);

}  // namespace opline::onert
