#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/distribution.h"
#include "analysis/pass.h"

namespace opline {

struct ScopeRow {
  // In a pipeline, the runs of one model and phase have rows too, and so has the time beside them.
  enum class Kind { kScope, kRuns, kOutsideModels };

  Kind kind = Kind::kScope;
  std::string path;  // "load/parse"
  std::string name;
  int depth = 0;
  std::size_t calls = 0;
  Nanos total{};
  Nanos self{};
  Nanos warmup{};                 // In the warm-up runs, and no part of the rest.
  std::optional<Stats> per_call;  // Empty if it never ended.
};

class ScopeTree final : public Accumulator {
 public:
  ScopeTree(const Profile& profile, bool keeps_each)
      : profile_(profile), root_(keeps_each), keeps_each_(keeps_each) {}

  void AddScopeSpan(const ScopeSpan& span, std::uint32_t run) override;
  void AddThoseOutsideRuns(const Window& window);
  // Whatever it counts as, since its scope holds its time.
  void AddRun(const Run& run);
  // Each is followed by the scopes inside it.
  std::vector<ScopeRow> Finish();

 private:
  struct Branch {
    explicit Branch(bool keeps_each) : durations(keeps_each) {}

    ScopeRow row;
    Distribution durations;
    std::map<std::string, Branch> inner;  // By name, as each process has ids of its own.
    std::map<std::string, Branch> runs;   // By model and phase.
  };

  Branch& BranchOf(ScopeId id);
  static void Flatten(Branch& branch, const std::string& path, int depth,
                      std::vector<ScopeRow>& rows);

  const Profile& profile_;
  Branch root_;
  bool keeps_each_;
  IdMap<ScopeId, Branch*> branches_;
};

// Keeps the longest, and those that they lie in. Returns how many it took out.
std::size_t KeepLongestScopes(std::vector<ScopeRow>& scopes, std::size_t most);

}  // namespace opline
