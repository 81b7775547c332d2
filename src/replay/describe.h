#pragma once

#include "replay/catalog.h"

// Fills in a profile from a recording's descriptions.
namespace opline::replay {

// Its processes and its own properties, which say how to read its events.
void DescribeRecording(const std::vector<DescriptionBatch>& batches, Profile& profile);
// All the rest, once the events have shown which steps ran.
void Describe(const std::vector<DescriptionBatch>& batches, const Pools& pools, Catalog& catalog,
              Profile& profile);
// The part of that which a further survey needs, if it has found no new step of a runtime's.
void DescribeFindsOfSurvey(const Catalog& catalog, Profile& profile);
// The model that work outside every step and run is shown with.
ModelId EnsureLooseModel(Profile& profile);

}  // namespace opline::replay
