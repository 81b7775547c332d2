#pragma once

#include "profile/timeline_builder.h"
#include "runtimes/armnn/import/entity_graph.h"

namespace opline::armnn {

// Gives the profile a model for each network, with the runs that came whole. `was_cut` if the
// stream is known to stop in the middle of things.
void AddNetworks(const EntityGraph& graph, const Metadata& client, bool was_cut, Profile& profile,
                 TimelineBuilder::Lane& lane);

}  // namespace opline::armnn
