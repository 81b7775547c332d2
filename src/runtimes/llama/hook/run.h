#pragma once

#include <string>

#include "runtimes/llama/hook/model.h"

namespace opline::llama {

// The model that `key` stands for, or null if no ggml has been hooked.
Model* FindModel(const void* key, const char* runtime);
// From now on, the key stands for a new model.
void NameModel(const void* key, std::string name);
void ForgetModel(const void* key);

// Lives while the calling thread does one inference.
class [[nodiscard]] Run {
 public:
  Run(Model& running, opline_id phase, std::uint32_t flags);
  Run(const Run&) = delete;
  ~Run();

  static Run* Current();
  static bool ShouldRecord();

  Model& model;
  bool failed = false;
  bool has_queued_work = false;  // On a device.
};

// Once llama.cpp is loaded, a graph should be part of one of its batches.
void ExpectBatches();
bool ExpectsBatches();

// Null before ggml has been hooked.
const Api* HookedApi();
void SetHookedApi(const Api& api);
// Checked when it is first asked.
bool ReadsTensors();

}  // namespace opline::llama
