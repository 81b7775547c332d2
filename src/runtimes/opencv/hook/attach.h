#pragma once

#include "kit/hook/library.h"

namespace opline::hooks::opencv {

void AttachDnn(const Library& library);

}  // namespace opline::hooks::opencv
