#pragma once

#include "kit/import/importer.h"
#include "kit/import/json.h"

namespace opline::acl {

Result<Profile> ReadAclJson(ByteStream& input);
bool IsAclText(std::string_view first_bytes);
Result<Profile> ReadAclText(ByteStream& input);

inline constexpr Importer kAclImporter{
    .name = "acl",
    .description = "Arm Compute Library's benchmark JSON",
    .sign = Sign::kJsonKeys,
    .sniff =
        [](std::string_view text) {
          const std::size_t tests = json::FindKey(text, "tests", '{');
          return tests != std::string_view::npos &&
                 (json::FindKey(text, "measurements", '{', tests) != std::string_view::npos ||
                  json::FindKey(text, "layer_data", '{', tests) != std::string_view::npos ||
                  json::FindKey(text, "errors", '[', tests) != std::string_view::npos);
        },
    .read = ReadAclJson};

inline constexpr Importer kAclTextImporter{.name = "acl-pretty",
                                           .description = "Arm Compute Library's benchmark output",
                                           .sign = Sign::kText,
                                           .sniff = IsAclText,
                                           .read = ReadAclText};

}  // namespace opline::acl
