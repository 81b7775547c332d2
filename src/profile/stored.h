#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

// A whole profile as one Protocol Buffers message, for those that `opline export` converts.
namespace opline {

std::string EncodeProfile(const Profile& profile);
// Empty unless it is one, and every number in it that refers to something does.
std::optional<Profile> DecodeProfile(std::string_view bytes);

// A graph alone, as the only model of such a profile.
std::string EncodeGraph(const Graph& graph);
std::optional<Graph> DecodeGraph(std::string_view bytes);

}  // namespace opline
