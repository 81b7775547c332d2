#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "replay/live_recording.h"

namespace opline::live {

// Names that last as long as a program does. Every load of one file, in any process, has the same.
// Another model of that name is "NAME #2", as in a report.
class ModelNames {
 public:
  // For a profile that has just been linked.
  void Apply(std::span<const replay::LiveRecording::ModelCopy> copies, Profile& profile);

 private:
  std::size_t NumberOfFile(const Profile& profile, ModelId model);

  struct Files {
    std::map<std::string, std::size_t> numbers;  // By their hashes.
    Nanos last_seen{};
  };
  std::map<std::string, Files> files_;            // By name.
  std::map<std::uint64_t, std::size_t> numbers_;  // Of the copies that have no file, by their keys.
};

}  // namespace opline::live
