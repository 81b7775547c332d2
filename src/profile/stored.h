#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

// Between a profile and the messages of stored_messages.h, for those that `opline export` converts.
// The analysis trusts a profile, so decoding fails unless every id in the message refers to
// something.
namespace opline {

// All but its runs and events.
std::string EncodeCatalog(const Profile& profile);
std::optional<Profile> DecodeCatalog(std::string_view bytes);

// Both make a window's message.
std::string EncodeRuns(const Profile& profile, std::size_t first, std::size_t count);
std::string EncodeWindow(const Window& window);

// Its runs, if any, are added to `growing`. Without that, the profile must have them already.
bool DecodeWindow(std::string_view bytes, const Profile& profile, Profile* growing, Window& window);

// A graph alone, as the only model of a catalog.
std::string EncodeGraph(const Graph& graph);
std::optional<Graph> DecodeGraph(std::string_view bytes);

}  // namespace opline
