#pragma once

#include <span>

#include "exporters/page.h"

namespace opline {

std::string WriteTable(std::span<const Page> pages, const Screen& screen);

}  // namespace opline
