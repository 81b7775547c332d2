#pragma once

#include <string_view>

#include "graph/graph.h"

// Whatever a reader accepts must also get through all that follows it.
namespace opline {

// Loads the bytes, and sends the profile through one view of it, which their size picks.
void ExerciseProfile(std::string_view bytes);
void ExerciseGraph(Graph graph);

}  // namespace opline
