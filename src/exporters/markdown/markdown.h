#pragma once

#include <span>

#include "exporters/page.h"

namespace opline {

std::string WriteMarkdown(std::span<const Page> pages, const Screen& screen);

}  // namespace opline
