#pragma once

#include "hooks/loader/library.h"

namespace opline::hooks::opencv {

void AttachDnn(const Library& library);

}  // namespace opline::hooks::opencv
