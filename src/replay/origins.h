#pragma once

#include <unordered_map>
#include <vector>

#include "replay/reading.h"

namespace opline::replay {

// Leads from work on any thread to the step that it was done for.
class Origins {
 public:
  explicit Origins(Reading& reading);

  void AddToken(format::SourceId source, std::uint32_t token, const Token& taken);
  // Null if it was not recorded.
  Token* FindToken(format::SourceId source, std::uint32_t token);
  Origin OfToken(format::SourceId source, std::uint32_t token, Nanos time);
  // Of what a thread did at a place of its own.
  Origin OfThread(format::SourceId source, std::uint32_t thread, Place place, Nanos time);
  void AddWorker(format::SourceId source, const Worker& worker, const Place& job);

  // At the end. Returns how many have been lost in all.
  std::size_t LoseLaunchesAwaited();

 private:
  struct Slot {
    std::uint64_t key = 0;
    Token token;
  };
  struct LateToken {
    std::optional<Token> token;
    bool was_sought = false;
  };

  void LoseLaunch(const Token& token);
  Survey* learning() const {
    return reading_.survey != nullptr && !reading_.survey->is_last ? reading_.survey : nullptr;
  }

  Reading& reading_;
  std::vector<Slot> recent_;
  std::unordered_map<std::uint64_t, LateToken> late_;
  bool has_forgotten_ = false;
  std::size_t lost_launches_ = 0;
  IdMap<std::uint64_t, Nanos> last_outside_steps_;  // By source and thread.
  std::shared_ptr<SpillList<Stint>::Store> stint_store_ =
      std::make_shared<SpillList<Stint>::Store>();
};

}  // namespace opline::replay
