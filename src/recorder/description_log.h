#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace opline::recorder {

// All that this process has described and not removed. It is kept for recordings that start later,
// for forked children, and for listeners, which ask for names.
class DescriptionLog {
 public:
  // What belongs to no model, or to one that was never added, stays for good.
  void AddModel(std::uint32_t model) { models_.try_emplace(model); }
  void Append(std::uint32_t model, std::string_view encoded);
  void SetName(std::uint32_t model, std::uint32_t id, const std::string& name);
  // Returns whether it was there.
  bool RemoveModel(std::uint32_t model);

  // Null if the id is not known.
  const std::string* FindName(std::uint32_t id) const;
  std::uint32_t ModelOf(std::uint32_t id) const;

  // Calls `visit(model, encoded)`.
  void ForEach(const auto& visit) const {
    for (const auto& [model, held] : models_) {
      for (const std::string& encoded : held.batches) visit(model, encoded);
    }
  }

 private:
  struct Model {
    std::vector<std::string> batches;
    std::vector<std::uint32_t> ids;
  };
  struct Named {
    std::uint32_t model;
    std::string name;
  };

  std::map<std::uint32_t, Model> models_{{0, {}}};
  std::unordered_map<std::uint32_t, Named> names_;
};

}  // namespace opline::recorder
